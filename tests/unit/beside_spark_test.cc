// Spark's writes, stopped at moments that a real Spark passes too quickly.

#include <fstream>
#include <thread>

#include "engine/engine.h"
#include "hudi/timeline/timeline.h"
#include "state/settings.h"
#include "support.h"

namespace weir::test {
namespace {

class BesideSparkTest : public TableTest {
 protected:
  void Create(TableType type, int version) {
    timeline_ = root_ / (version == 6 ? ".hoodie" : ".hoodie/timeline");
    const Table table = Open(
        {.key = {"id"}, .partition_by = {"part"}, .table_type = type, .table_version = version});
    Must(table.Upsert(SimpleRows(R"([[1, "a", 0]])")));
    spark_ = NextInstant();
    Must(table.ChangeSettings({{"weir.other.writers", "locked"}}));
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
  }

  std::string NextInstant() const {
    const Context context = engine::DefaultContext(root_, 1);
    return Must(Must(hudi::Timeline::List(*storage_, Must(Must(state::LoadConfig(context)))))
                    .NextTime(context.clock->Now()));
  }

  Result<WriteResult> Update(int wait_ms, int start_ms = 0) {
    return Open({.settings = {{"hoodie.write.lock.wait_time_ms", Concat(wait_ms)},
                              {"weir.spark.start.wait_ms", Concat(start_ms)}}})
        .Upsert(SimpleRows(R"([[1, "a", 1]])"));
  }

  std::filesystem::path Heartbeat() const { return root_ / ".hoodie/.heartbeat" / spark_; }
  void SparkBeats() const { std::ofstream{Heartbeat()}; }
  void SparkPublishes(const char* suffix) const { std::ofstream{timeline_ / (spark_ + suffix)}; }

  std::filesystem::path timeline_;
  std::string spark_;  // An instant that is older than the next of ours.
};

TEST_F(BesideSparkTest, BaseFilesAreCommittedOnlyOnceAnOlderWriteIsInflight) {
  Create(TableType::kCopyOnWrite, 9);
  Meanwhile([&] { SparkBeats(); });
  EXPECT_TRUE(Fails(Update(30).status(), ErrorKind::kConflict, {spark_, "still starting"}));
  SparkPublishes(".commit.requested");
  storage_->Forget();
  EXPECT_TRUE(Fails(Update(30).status(), ErrorKind::kConflict, {spark_, "still starting"}));
  EXPECT_EQ(std::ranges::count_if(storage_->Paths("Create"),
                                  [](const auto& path) { return path.ends_with(".parquet"); }),
            1);
  EXPECT_THAT(RowsOf(Open()), ElementsAre("1 a 0"));

  std::jthread spark;
  Meanwhile([&] {
    spark = std::jthread([&] {
      std::this_thread::sleep_for(std::chrono::milliseconds(100));
      SparkPublishes(".inflight");
    });
  });
  EXPECT_EQ(Must(Update(60'000)).retries, 0);
  EXPECT_THAT(ActionsOf(Open()), ElementsAre("commit", "commit.inflight", "commit"));
}

TEST_F(BesideSparkTest, OlderVersionsGiveAWriteTimeToShow) {
  for (const int version : {6, 8}) {
    std::filesystem::remove_all(root_);
    Create(TableType::kCopyOnWrite, version);
    std::jthread spark;
    Meanwhile([&] {
      spark = std::jthread([&] {
        std::this_thread::sleep_for(std::chrono::milliseconds(500));
        SparkBeats();
      });
    });
    const Table table = Open({.settings = {{"hoodie.write.lock.wait_time_ms", "0"}}});
    EXPECT_TRUE(Fails(table.Upsert(SimpleRows(R"([[1, "a", 1]])")).status(), ErrorKind::kConflict,
                      {spark_, "still starting"}));
  }
}

TEST_F(BesideSparkTest, WaitingCostsNoListings) {
  Create(TableType::kCopyOnWrite, 8);
  const auto listings = [&](int start_ms) {
    storage_->Forget();
    Must(Update(0, start_ms));
    return storage_->Paths("List").size();
  };
  const size_t at_once = listings(0);
  EXPECT_LE(listings(800), at_once);
}

TEST_F(BesideSparkTest, AColumnOfAWriteThatOutlastsOursIsKept) {
  Create(TableType::kCopyOnWrite, 9);
  const arrow::FieldVector wider = {
      arrow::field("id", arrow::int32()), arrow::field("part", arrow::utf8()),
      arrow::field("v", arrow::int32()), arrow::field("note", arrow::utf8())};
  const WriteResult slow = Must(Open().Upsert(InputOf({BatchOf(wider, R"([[2, "b", 0, "x"]])")})));
  const auto completed = [&](const std::string& time) {
    return timeline_ / Concat(slow.instant, "_", time, ".commit");
  };
  std::filesystem::rename(completed(slow.completion_time), folder_ / "held");
  Must(Update(0));
  std::filesystem::rename(folder_ / "held", completed(NextInstant()));
  EXPECT_THAT(RowsOf(Open()), ElementsAre("1 a 1 null", "2 b 0 x"));

  Must(Open().ChangeSettings({{"weir.other.writers", "none"}}));
  Must(Open().Upsert(SimpleRows(R"([[3, "b", 0]])")));
  EXPECT_THAT(RowsOf(Open()), ElementsAre("1 a 1 null", "2 b 0 x", "3 b 0 null"));
}

TEST_F(BesideSparkTest, ArchivalLeavesRoomForAWriteThatIsNotShown) {
  Create(TableType::kMergeOnRead, 8);
  TableOptions options{.settings = {{"hoodie.keep.min.commits", "1"},
                                    {"hoodie.keep.max.commits", "2"},
                                    {"hoodie.compact.inline", "false"},
                                    {"hoodie.clean.automatic", "false"}}};
  for (int i = 0; i < 4; ++i) Must(Open(options).Upsert(SimpleRows(R"([[1, "a", 1]])")));
  EXPECT_EQ(Must(Open(options).Archive()).instants, 0);
  options.settings["weir.spark.start.wait_ms"] = "0";
  EXPECT_EQ(Must(Open(options).Archive()).instants, 4);
}

TEST_F(BesideSparkTest, LogsDoNotWaitButTheirCompactionDoes) {
  Create(TableType::kMergeOnRead, 8);
  SparkBeats();
  SparkPublishes(".deltacommit.requested");
  Must(Update(0, /*start_ms=*/3'600'000));
  const Table table = Open(
      {.settings = {{"hoodie.write.lock.wait_time_ms", "0"}, {"weir.spark.start.wait_ms", "0"}}});
  EXPECT_TRUE(Fails(table.Compact().status(), ErrorKind::kConflict, {"still starting"}));
  SparkPublishes(".deltacommit.inflight");
  EXPECT_EQ(Must(table.Compact()).file_groups, 1);
}

TEST_F(BesideSparkTest, AWriteThatHoldsTheLockLetsGoOfItForSpark) {
  Create(TableType::kCopyOnWrite, 9);
  const Table rival = Must(Table::Open(root_));
  int attempt = 0;
  storage_->before_call = [&](const std::string& method, const std::string& path) {
    if (method != "Close" || !path.ends_with(".parquet")) return Status::OK();
    EXPECT_EQ(std::filesystem::exists(root_ / ".hoodie/lock"), ++attempt == 3);
    if (attempt > 3) {
      SparkPublishes(".inflight");
      return Status::OK();
    }
    if (attempt < 3) return rival.Upsert(SimpleRows(R"([[1, "a", 0]])")).status();
    SparkBeats();
    SparkPublishes(".commit.requested");
    return Status::OK();
  };
  EXPECT_EQ(Must(Update(60'000)).retries, 3);
  EXPECT_THAT(RowsOf(Open()), ElementsAre("1 a 1"));
}

TEST_F(BesideSparkTest, SparksFailedWriteIsLeftToItForAWhile) {
  Create(TableType::kCopyOnWrite, 9);
  SparkPublishes(".commit.requested");
  Must(Update(0));
  EXPECT_THAT(ActionsOf(Open()), ElementsAre("commit", "commit.requested", "commit"));
  const Table impatient = Open({.settings = {{"hoodie.client.heartbeat.interval_in_ms", "50"}}});
  std::this_thread::sleep_for(std::chrono::milliseconds(550));
  Must(impatient.Clean());
  EXPECT_THAT(ActionsOf(Open()), ElementsAre("commit", "commit", "rollback"));
}

TEST_F(BesideSparkTest, OurOwnDeadWriteIsRolledBackAtOnce) {
  Create(TableType::kCopyOnWrite, 9);
  std::ofstream(Heartbeat()) << "weir\n";
  SparkPublishes(".commit.requested");
  Must(Update(0));
  EXPECT_THAT(ActionsOf(Open()), ElementsAre("commit", "rollback", "commit"));
}

}  // namespace
}  // namespace weir::test
