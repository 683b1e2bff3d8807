// Writers and services beside each other come out as if they had taken turns.

#include <fstream>
#include <thread>

#include "base/mutex.h"
#include "base/text.h"
#include "config/options.h"
#include "engine/engine.h"
#include "support.h"
#include "weir/view.h"

namespace weir::test {
namespace {

namespace fs = std::filesystem;
using ::testing::Contains;
using ::testing::Not;
using Layout = std::tuple<TableType, int>;

class RivalsTest : public TableTest, public ::testing::WithParamInterface<Layout> {
 protected:
  // Each write of new keys makes a group of its own.
  TableOptions Shape() const {
    const auto [type, version] = GetParam();
    return {.key = {"id"},
            .partition_by = {"part"},
            .table_type = type,
            .table_version = version,
            .settings = {{"hoodie.parquet.small.file.limit", "0"}}};
  }

  // Rows 1 and 2 are in two groups of one partition.
  Table Load(const TableOptions& options) {
    fs::remove_all(root_);
    Table table = Open(options);
    Must(table.Upsert(SimpleRows(R"([[1, "a", 5]])")));
    Must(table.Upsert(SimpleRows(R"([[2, "a", 5]])")));
    return table;
  }

  Table Rival() const { return Must(Table::Open(root_, {.settings = Shape().settings})); }
  void RivalUpserts(std::string_view json) const {
    Must(Rival().Upsert(SimpleRows(json), kNoServices));
  }

  bool IsMergeOnRead() const { return std::get<TableType>(GetParam()) == TableType::kMergeOnRead; }
};

// On version 6, or with an int as the ordering value, the write would look the row up and drop it.
// So it would if the delete were remembered, as one of Spark's is not.
TEST_F(TableTest, ALateRowThatACompactionBringsBackIsAChange) {
  for (const int version : {8, 9}) {
    fs::remove_all(folder_ / "view");
    fs::remove_all(root_);
    const Table table = Open({.key = {"id"},
                              .ordering_by = {"part"},
                              .table_version = version,
                              .buckets = 1,
                              .settings = {{"weir.deletes.remembered", "0s"}}});
    Must(table.Upsert(SimpleRows(R"([[1, "a", 5], [2, "a", 5]])")));
    Must(table.Delete(SimpleRows(R"([[1, "z", 9]])")));
    const View view = Must(View::Open(folder_ / "view"));
    Must(view.Create("SELECT sum(v) AS total FROM t", {{"t", root_}}));
    std::string since;
    Meanwhile([&] {
      since = Must(Must(Table::Open(root_)).Upsert(SimpleRows(R"([[1, "b", 7]])"), kNoServices))
                  .completion_time;
      EXPECT_EQ(Must(view.Refresh({.rebuild = Rebuild::kNever})).write.inserted, 0);
    });
    Must(table.Compact());
    EXPECT_THAT(RowsOf(table), ElementsAre("1 b 7", "2 a 5"));
    EXPECT_THAT(RowsOf(*Must(table.Changes({.since = since}))),
                ElementsAre(::testing::MatchesRegex("insert .* 1 b 7")));
    Must(view.Refresh({.rebuild = Rebuild::kNever}));
    EXPECT_THAT(RowsOf(view.table(), {.columns = {"total"}}), ElementsAre("12"));
  }
}

TEST_F(TableTest, AVersion6LogThatHudiMayHaveSeenKeepsItsName) {
  const Table table = Open({.key = {"id"}, .table_version = 6});
  Must(table.Upsert(SimpleRows(R"([[1, "a", 5]])")));
  storage_->before_call = [](const std::string& method, const std::string&) {
    return method == "Close" ? Status::IOError("the disk failed") : Status::OK();
  };
  EXPECT_FALSE(table.Upsert(SimpleRows(R"([[1, "a", 6]])")).ok());
  EXPECT_THAT(Files(".log."), IsEmpty());

  std::ofstream(root_ / ".hoodie/.heartbeat/20240101000000000").close();
  EXPECT_FALSE(table.Upsert(SimpleRows(R"([[1, "a", 7]])")).ok());
  ASSERT_EQ(Files(".log.").size(), 1U);
  EXPECT_EQ(fs::file_size(Files(".log.")[0]), 0U);
  storage_->before_call = nullptr;
  EXPECT_THAT(FaultsOf(table), IsEmpty());
}

TEST_P(RivalsTest, WritesToDifferentGroupsBothSucceedAtOnce) {
  const Table table = Load(Shape());
  Meanwhile([&] { RivalUpserts(R"([[2, "a", 9], [4, "a", 9]])"); });
  EXPECT_EQ(Must(table.Upsert(SimpleRows(R"([[1, "a", 1], [3, "a", 1]])"))).retries, 0);
  EXPECT_THAT(RowsOf(table), ElementsAre("1 a 1", "2 a 9", "3 a 1", "4 a 9"));
}

TEST_P(RivalsTest, TheLaterOfTwoWritesToOneGroupIsRepeated) {
  for (const char* when : {"Lock", "Create", "Close"}) {
    SCOPED_TRACE(when);
    const Table table = Load(Shape());
    Meanwhile([&] { RivalUpserts(R"([[1, "a", 9], [3, "c", 9]])"); }, when);
    EXPECT_EQ(Must(table.Upsert(SimpleRows(R"([[1, "a", 1]])"))).retries, 1);
    EXPECT_THAT(RowsOf(table), ElementsAre("1 a 1", "2 a 5", "3 c 9"));
    EXPECT_THAT(FaultsOf(table), IsEmpty());
  }
}

TEST_P(RivalsTest, RetriesAreBounded) {
  TableOptions options = Shape();
  options.settings["hoodie.write.num.retries.on.conflict.failures"] = "0";
  const Table table = Load(options);
  Meanwhile([&] { RivalUpserts(R"([[1, "a", 9]])"); });
  EXPECT_TRUE(Fails(table.Upsert(SimpleRows(R"([[1, "a", 1]])")).status(), ErrorKind::kConflict,
                    {"file group", "try again"}));
  EXPECT_THAT(RowsOf(table), ElementsAre("1 a 9", "2 a 5"));
}

TEST_P(RivalsTest, TwoInsertsOfOneKeyLeaveOneRow) {
  for (const char* part : {"a", "new"}) {
    for (const bool has_buckets : {false, true}) {
      TableOptions options = Shape();
      if (has_buckets) options.buckets = 64;
      const Table table = Load(options);
      Meanwhile([&] { RivalUpserts(Concat("[[3, \"", part, "\", 9]]")); });
      EXPECT_EQ(Must(table.Upsert(SimpleRows(Concat("[[3, \"", part, "\", 1]]")))).retries, 1);
      EXPECT_THAT(RowsOf(table), ElementsAre("1 a 5", "2 a 5", Concat("3 ", part, " 1")));
    }
  }
}

TEST_P(RivalsTest, AGlobalKeyInsertedIntoTwoPartitionsLeavesOneRow) {
  TableOptions options = Shape();
  options.global_key = true;
  const Table table = Load(options);
  Meanwhile([&] { RivalUpserts(R"([[3, "b", 9]])"); });
  Must(table.Upsert(SimpleRows(R"([[3, "c", 1]])")));
  EXPECT_THAT(RowsOf(table), ElementsAre("1 a 5", "2 a 5", "3 c 1"));
}

TEST_P(RivalsTest, ARowThatWasSkippedIsLookedAtAgain) {
  TableOptions options = Shape();
  options.ordering_by = {"v"};
  const Table table = Load(options);
  // Row 2 is too old, until the stored row has gone without a trace.
  Meanwhile([&] {
    Must(Rival().DeleteWhere("id = 2"));
    Must(Rival().Compact());
  });
  Must(table.Upsert(SimpleRows(R"([[1, "a", 6], [2, "a", 1]])")));
  EXPECT_THAT(RowsOf(table), ElementsAre("1 a 6", "2 a 1"));
}

TEST_P(RivalsTest, ADeleteTakesRowsThatArriveMeanwhile) {
  const Table table = Load(Shape());
  Meanwhile([&] { RivalUpserts(R"([[3, "b", 1]])"); });
  Must(table.Delete(InputOf({BatchOf({arrow::field("id", arrow::int32())}, "[[1], [3]]")})));
  Meanwhile([&] { RivalUpserts(R"([[4, "c", 5], [5, "c", 6]])"); });
  EXPECT_EQ(Must(table.DeleteWhere("v = 5")).deleted, 2);
  EXPECT_THAT(RowsOf(table), ElementsAre("5 c 6"));
}

TEST_P(RivalsTest, AnOverwriteTakesGroupsThatArriveMeanwhile) {
  const Table table = Load(Shape());
  Meanwhile([&] { RivalUpserts(R"([[3, "a", 9], [4, "b", 9]])"); });
  Must(table.Overwrite(SimpleRows(R"([[7, "a", 7]])"), OverwriteScope::kPartitions));
  EXPECT_THAT(RowsOf(table), ElementsAre("4 b 9", "7 a 7"));
}

TEST_P(RivalsTest, OneOfTwoWritesWithOneIdempotencyKeyCounts) {
  const Table table = Load(Shape());
  const WriteOptions once{.idempotency_key = "k"};
  Meanwhile([&] { Must(Rival().Append(SimpleRows(R"([[3, "b", 9]])"), once)); });
  EXPECT_TRUE(Must(table.Append(SimpleRows(R"([[4, "c", 9]])"), once)).repeated);
  EXPECT_THAT(RowsOf(table), ElementsAre("1 a 5", "2 a 5", "3 b 9"));
}

TEST_P(RivalsTest, NoWriteUndoesARivalsNewColumn) {
  const auto with = [](const char* column, std::string_view json) {
    return InputOf(
        {BatchOf({arrow::field("id", arrow::int32()), arrow::field("part", arrow::utf8()),
                  arrow::field(column, arrow::int64())},
                 json)});
  };
  const Table table = Load(Shape());
  Meanwhile([&] { Must(Rival().Upsert(with("x", R"([[3, "b", 1]])"), kNoServices)); });
  Must(table.Upsert(with("y", R"([[4, "c", 2]])"), kNoServices));
  Meanwhile([&] { RivalUpserts(R"([[5, "d", 3]])"); });
  Must(table.Upsert(with("z", R"([[6, "e", 4]])"), kNoServices));
  Meanwhile([&] { Must(Rival().Upsert(with("v", R"([[7, "f", 9999999999]])"), kNoServices)); });
  Must(table.Cluster());
  EXPECT_THAT(RowsOf(table, {.where = "id > 2"}),
              ElementsAre("3 b null 1 null null", "4 c null null 2 null", "5 d 3 null null null",
                          "6 e null null null 4", "7 f 9999999999 null null null"));
}

TEST_P(RivalsTest, TwoWritersCreateOneTable) {
  Meanwhile(
      [&] {
        Must(Must(Table::Open(root_, Shape())).Upsert(SimpleRows(R"([[1, "a", 9], [2, "a", 9]])")));
      },
      "Lock");
  Must(Open(Shape()).Upsert(SimpleRows(R"([[1, "a", 1]])")));
  EXPECT_THAT(RowsOf(Open()), ElementsAre("1 a 1", "2 a 9"));

  fs::remove_all(root_);
  Meanwhile([&] { Must(Must(Table::Open(root_, Shape())).Upsert(SimpleRows(R"([[1, "a", 9]])"))); },
            "Lock");
  EXPECT_TRUE(Fails(Open({.key = {"id"}}).Upsert(SimpleRows(R"([[1, "a", 1]])")).status(),
                    ErrorKind::kConflict, {"layout"}));
}

TEST_P(RivalsTest, EveryServiceMayRunDuringAWrite) {
  for (const char* when : {"Lock", "Close"}) {
    for (const auto service :
         {&Table::Compact, &Table::Cluster, &Table::Purge, &Table::Clean, &Table::Archive}) {
      const Table table = Load(Shape());
      RivalUpserts(R"([[1, "a", 6], [2, "a", 6]])");
      const ServiceOptions options{.retain = service == &Table::Clean ? "1" : ""};
      Meanwhile([&] { Must((Rival().*service)(options)); }, when);
      Must(table.Upsert(SimpleRows(R"([[1, "a", 7]])")));
      EXPECT_THAT(RowsOf(table), ElementsAre("1 a 7", "2 a 6"));
      Must(table.Compact());
      EXPECT_THAT(RowsOf(table, {.read_optimized = true}), ElementsAre("1 a 7", "2 a 6"));
      EXPECT_THAT(FaultsOf(table), IsEmpty());
    }
  }
}

TEST_P(RivalsTest, WritesAndCleansMayRunDuringAService) {
  for (const auto service : {&Table::Compact, &Table::Cluster}) {
    if (service == &Table::Compact && !IsMergeOnRead()) continue;
    const Table table = Load(Shape());
    RivalUpserts(R"([[1, "a", 6], [2, "a", 6]])");
    Meanwhile([&] {
      RivalUpserts(R"([[1, "a", 7]])");
      Must(Rival().DeleteWhere("id = 2"));
      Must(Rival().Clean({.retain = "1"}));
      EXPECT_THAT(Must(Rival().Purge()).obstacles, Not(IsEmpty()));
    });
    Must((table.*service)({}));
    EXPECT_THAT(RowsOf(table), ElementsAre("1 a 7"));
    EXPECT_THAT(FaultsOf(table), IsEmpty());
  }
}

TEST_P(RivalsTest, AnInlineServiceThatYieldsIsNoFailure) {
  Load(Shape());
  TableOptions options = Shape();
  options.settings.insert(
      {{"hoodie.clustering.inline", "true"}, {"hoodie.clustering.inline.max.commits", "1"}});
  int files = 0;
  storage_->before_call = [&](const std::string& method, const auto&) {
    if (method == "Close" && ++files == 2) RivalUpserts(R"([[1, "a", 9]])");
    return Status::OK();
  };
  const WriteResult result = Must(Open(options).Upsert(SimpleRows(R"([[3, "a", 1]])")));
  EXPECT_EQ(files, 2);
  EXPECT_TRUE(result.service_error.ok());
  EXPECT_THAT(ActionsOf(Open()), Not(Contains("replacecommit")));
  EXPECT_THAT(RowsOf(Open()), ElementsAre("1 a 9", "2 a 5", "3 a 1"));
}

TEST_P(RivalsTest, AReadDoesNotMissAGroupThatIsCleanedAsItLists) {
  const Table table = Load(Shape());
  bool done = false;
  storage_->before_call = [&](const std::string& method, const std::string& path) {
    if (method == "List" && path == "part=a" && !std::exchange(done, true)) {
      RivalUpserts(R"([[1, "a", 9]])");
      Must(Rival().Purge());
    }
    return Status::OK();
  };
  EXPECT_THAT(RowsOf(table), ElementsAre("1 a 9", "2 a 5"));
}

TEST_P(RivalsTest, ARestoreWaitsForNoWriterAndFailsNone) {
  const Table table = Load(Shape());
  Must(table.CreateSavepoint());
  RivalUpserts(R"([[2, "a", 9]])");
  Meanwhile([&] {
    EXPECT_TRUE(Fails(Rival().Restore().status(), ErrorKind::kConflict, {"still running"}));
  });
  Must(table.Upsert(SimpleRows(R"([[1, "a", 1]])")));
  Meanwhile([&] { Must(Rival().Restore()); }, "Lock");
  Must(table.Upsert(SimpleRows(R"([[1, "a", 2]])")));
  EXPECT_THAT(RowsOf(table), ElementsAre("1 a 2", "2 a 5"));
}

TEST_P(RivalsTest, AWriterThatWasTakenForDeadDoesNotCommitWithoutItsFiles) {
  const Table table = Load(Shape());
  Meanwhile([&] {
    fs::remove(Files(".heartbeat/", /*in_hoodie=*/true).at(0));
    RivalUpserts(R"([[2, "a", 9]])");
  });
  EXPECT_EQ(Must(table.Upsert(SimpleRows(R"([[1, "a", 1]])"))).retries, 1);
  EXPECT_THAT(ActionsOf(table), Contains("rollback"));
  EXPECT_THAT(RowsOf(table), ElementsAre("1 a 1", "2 a 9"));
  EXPECT_THAT(FaultsOf(table), IsEmpty());
}

TEST_P(RivalsTest, AWriterThatWakesAfterItsRollbackAddsNoFile) {
  Load(Shape());
  const auto clock = std::make_shared<MovedClock>();
  Context context = engine::DefaultContext(root_, 1);
  context.clock = clock;
  context.storage = storage_;
  const Table table =
      Must(engine::Engine::Open(
               context, "table",
               {.settings = {{"hoodie.write.num.retries.on.conflict.failures", "0"}}}))
          .handle();
  Meanwhile(
      [&] {
        clock->minutes = 3;
        fs::remove(Files(".heartbeat/", /*in_hoodie=*/true).at(0));
        RivalUpserts(R"([[2, "a", 9]])");
      },
      "Write");
  storage_->Forget();
  EXPECT_TRUE(Fails(table.Upsert(SimpleRows(R"([[3, "b", 1], [4, "c", 1]])")).status(),
                    ErrorKind::kConflict, {"for dead"}));
  EXPECT_EQ(storage_->Paths("Create").size(), 1);
}

TEST_P(RivalsTest, ARestoreGivesTheSavedRowsThoughWritesOverlapped) {
  const Table table = Load(Shape());
  Status saved;
  Meanwhile([&] {
    RivalUpserts(R"([[2, "a", 9]])");
    saved = Rival().CreateSavepoint().status();
  });
  Must(table.Upsert(SimpleRows(R"([[1, "a", 1]])"), kNoServices));
  if (std::get<int>(GetParam()) == 6) {
    EXPECT_TRUE(Fails(saved, ErrorKind::kConflict, {"is unfinished"}));
    return;
  }
  Must(table.Restore());
  EXPECT_THAT(RowsOf(table), ElementsAre("1 a 5", "2 a 9"));
}

TEST_P(RivalsTest, ACommitCannotBeSavedOnceALaterOneIsArchived) {
  TableOptions options = Shape();
  options.settings.insert({{"hoodie.keep.min.commits", "1"},
                           {"hoodie.clean.automatic", "false"},
                           {"hoodie.compact.inline", "false"}});
  const Table table = Load(options);
  Meanwhile([&] { RivalUpserts(R"([[2, "a", 9]])"); });
  const std::string slow = Must(table.Upsert(SimpleRows(R"([[1, "a", 1]])"), kNoServices)).instant;
  EXPECT_EQ(Must(table.Archive()).instants, 3);
  const Status saved = table.CreateSavepoint().status();
  // Version 6 goes by when they began.
  if (std::get<int>(GetParam()) == 6) return Must(saved);
  EXPECT_TRUE(Fails(saved, ErrorKind::kHistoryGone, {slow}));
}

// Each commit gives a run of neighbouring keys a value of its own.
TEST_P(RivalsTest, ThreadsComeOutInTheOrderThatTheyCompleted) {
  constexpr int kWriters = 4;
  const Table table = Load(Shape());
  const uint64_t seed = SeededRandom()();
  Mutex mutex;
  std::map<std::pair<std::string, std::string>, std::vector<std::pair<int, int>>> commits;
  std::atomic<int> writing = kWriters;
  const auto write = [&](int writer) {
    std::mt19937_64 random(seed + writer);
    for (int round = 0; round < (IsSoak() ? 100 : 10); ++round) {
      std::vector<std::string> rows;
      std::vector<std::pair<int, int>> written;
      for (int id = 3 + static_cast<int>(random() % 10); rows.size() < 4; ++id) {
        written.emplace_back(id, (writer * 1000) + round);
        rows.push_back(Concat("[", id, ", \"p", id % 2, "\", ", written.back().second, "]"));
      }
      const Result<WriteResult> result = table.Upsert(SimpleRows("[" + Join(rows, ",") + "]"));
      EXPECT_EQ(result.ok() ? result->service_error : result.status(), Status::OK());
      const MutexLock lock(mutex);
      if (result.ok()) commits[{result->completion_time, result->instant}] = written;
    }
    --writing;
  };
  std::vector<std::vector<std::string>> seen;
  {
    std::vector<std::jthread> threads;
    threads.reserve(kWriters + 1);
    for (int writer = 0; writer < kWriters; ++writer) threads.emplace_back(write, writer);
    threads.emplace_back([&] {
      for (; writing > 0; std::this_thread::sleep_for(std::chrono::milliseconds(50))) {
        EXPECT_EQ(table.Compact().status() & table.Cluster().status() & table.Clean().status(),
                  Status::OK());
      }
    });
    while (writing > 0) seen.push_back(RowsOf(table, {.where = "id > 2"}));
  }
  std::map<int, int> model;
  std::vector<std::vector<std::string>> states(1);
  for (const auto& [times, written] : commits) {
    for (const auto& [id, value] : written) model[id] = value;
    std::vector<std::string>& rows = states.emplace_back();
    for (const auto& [id, value] : model) rows.push_back(Concat(id, " p", id % 2, " ", value));
    std::ranges::sort(rows);
  }
  EXPECT_EQ(RowsOf(table, {.where = "id > 2"}), states.back());
  // In version 6 the times are those of files, which may tie for commits that share no key.
  if (std::get<int>(GetParam()) == 6) seen.clear();
  for (const auto& rows : seen) ASSERT_THAT(states, Contains(rows));
  EXPECT_THAT(FaultsOf(table), IsEmpty());
}

INSTANTIATE_TEST_SUITE_P(All, RivalsTest,
                         ::testing::Combine(::testing::Values(TableType::kMergeOnRead,
                                                              TableType::kCopyOnWrite),
                                            ::testing::Values(6, 8)));

class LockTest : public TableTest {
 protected:
  Status Write() {
    return Open({.key = {"id"}, .settings = {{"hoodie.write.lock.wait_time_ms", "30"}}})
        .Upsert(SimpleRows(R"([[1, "a", 0]])"))
        .status();
  }
};

TEST_F(LockTest, HudisLockFileIsRespectedUntilItExpires) {
  Must(Write());
  for (const char* path : {".hoodie/lock", ".hoodie/.aux/lock"}) {
    std::ofstream(root_ / path) << "{}";
    EXPECT_TRUE(Fails(Write(), ErrorKind::kConflict, {path, "another engine"}));
    fs::last_write_time(root_ / path, fs::file_time_type::clock::now() - std::chrono::minutes(6));
    Must(Write());
    EXPECT_FALSE(fs::exists(root_ / path));
  }
}

TEST_F(LockTest, OurOwnLockFileIsNoObstacleOnceItsHolderIsGone) {
  Must(Write());
  {
    txn::Job job = Must(engine::Engine::Of(Open()).StartJob());
    const auto lock = Must(job.Lock());
    EXPECT_TRUE(Fails(Write(), ErrorKind::kConflict, {"another Weir writer"}));
    fs::copy(root_ / ".hoodie/lock", folder_ / "left");
  }
  fs::copy(folder_ / "left", root_ / ".hoodie/lock");
  Must(Write());
}

TEST_F(LockTest, AWriteOfHudisIsRolledBackOnlyOnceItsHeartbeatIsOld) {
  Must(Write());
  const std::string instant = Must(Open().Info()).last_commit + "1";
  const fs::path heartbeat = root_ / ".hoodie/.heartbeat" / instant;
  for (const fs::path& file :
       {root_ / ".hoodie/timeline" / (instant + ".deltacommit.requested"), heartbeat}) {
    std::ofstream(file).close();
  }
  Must(Write());
  EXPECT_THAT(ActionsOf(Open()), Contains("deltacommit.requested"));
  fs::last_write_time(heartbeat, fs::file_time_type::clock::now() - std::chrono::minutes(3));
  Must(Write());
  EXPECT_THAT(ActionsOf(Open()),
              ElementsAre("deltacommit", "deltacommit", "rollback", "deltacommit"));
}

}  // namespace
}  // namespace weir::test
