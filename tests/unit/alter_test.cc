// Changes of columns and versions under crashes and beside rivals. tests/cli/test_alter.py has the
// rules that a user sees.

#include "services/alter/alter.h"

#include "engine/engine.h"
#include "owned_table.h"
#include "power_cut.h"
#include "scan/past.h"
#include "support.h"
#include "txn/recovery.h"

namespace weir::test {
namespace {

using ::testing::AnyOf;
using ::testing::Contains;

// Its version, its columns and its rows.
std::vector<std::string> LookOf(const Table& table) {
  std::vector<std::string> look = RowsOf(table);
  const TableInfo info = Must(table.Info());
  look.push_back(Concat(info.table_version, " ", info.schema->ToString()));
  return look;
}

struct AlterCase {
  const char* name;
  TableType type;
  int version;
  AlterOptions options;
  bool is_owned = false;
};

class AlterCrashTest : public TableTest, public ::testing::WithParamInterface<AlterCase> {
 protected:
  void SetUp() override {
    std::filesystem::create_directory(root_);
    const Table table = Open({.key = {"id"},
                              .partition_by = {"part"},
                              .table_type = GetParam().type,
                              .table_version = GetParam().version});
    if (GetParam().is_owned) CreateOwnedTable(table, root_);
    const auto write = [&](const char* rows, const char* key) {
      Must(table.Upsert(SimpleRows(rows), {.idempotency_key = key, .services = false}));
    };
    write(R"([[1, "a", 0], [2, "b", 0], [4, "c", 4]])", "archived");
    Must(table.Overwrite(SimpleRows(R"([[5, "c", 5]])"), OverwriteScope::kPartitions, kNoServices));
    write(R"([[1, "a", 1], [3, "a", 1]])", "active");
    write(R"([[2, "b", 2]])", "last");
    Must(Open({.settings = {{"hoodie.clean.automatic", "false"},
                            {"hoodie.keep.min.commits", "3"},
                            {"hoodie.keep.max.commits", "4"}}})
             .Archive());
    old_look_ = LookOf(table);
    std::filesystem::copy(root_, folder_ / "before", std::filesystem::copy_options::recursive);
    Must(Alter());
    new_look_ = LookOf(Open());
    ASSERT_NE(old_look_, new_look_);
  }

  Status Alter() {
    return Open({.threads = 1, .settings = {{"hoodie.plan.listing.parallelism", "1"}}})
        .Alter(GetParam().options)
        .status();
  }

  void Reset() {
    std::filesystem::remove_all(root_);
    std::filesystem::copy(folder_ / "before", root_, std::filesystem::copy_options::recursive);
  }

  // `outcome` is what the call reported, or nothing if it never returned.
  void CheckAndFinish(const std::optional<Status>& outcome) {
    const Table table = Open();
    const std::vector<std::string> look = LookOf(table);
    if (!outcome || Is(ErrorKind::kCommitUnknown, *outcome)) {
      ASSERT_THAT(look, AnyOf(old_look_, new_look_));
    } else {
      ASSERT_EQ(look, outcome->ok() ? new_look_ : old_look_) << *outcome;
    }
    ASSERT_THAT(FaultsOf(table), IsEmpty());
    if (look == old_look_ || GetParam().options.table_version) Must(Alter());
    ASSERT_EQ(LookOf(table), new_look_);
    for (const char* key : {"archived", "active", "last"})
      ASSERT_TRUE(Must(table.Upsert(SimpleRows("[]"), {.idempotency_key = key})).repeated) << key;
    ASSERT_EQ(Must(table.DeleteWhere("id = 1")).deleted, 1);
    ASSERT_THAT(FaultsOf(table), IsEmpty());
    if (!GetParam().options.table_version) return;
    // Hudi's own upgrade would take what is left of another timeline for the table's.
    const bool is_six = Must(table.Info()).table_version == 6;
    ASSERT_THAT(Files(is_six ? ".hoodie/timeline" : ".hoodie/2", /*in_hoodie=*/true), IsEmpty());
  }

  std::vector<std::string> old_look_;
  std::vector<std::string> new_look_;
};

TEST_P(AlterCrashTest, ACrashAtAnyCallLeavesTheOldTableOrTheNew) {
  for (const bool goes_on_failing : {true, false}) {
    if (!goes_on_failing && !IsSoak()) break;
    const Failure failure{.may_start_at = [](const std::string&) { return true; },
                          .goes_on_at = [&](const std::string&) { return goes_on_failing; }};
    const int rounds = FailEachCallOf(
        failure, [&] { Reset(); }, [&] { return Alter(); },
        [&](const Status& status) { CheckAndFinish(status); });
    EXPECT_GT(rounds, 10);
  }
}

TEST_P(AlterCrashTest, ACrashAtAnyCallOfSyncLeavesTheOldTableOrTheNew) {
  Reset();
  std::mt19937_64 random = SeededRandom();
  std::vector<std::optional<Status>> outcomes;
  {
    std::optional<PowerCut> disk;
    const auto cut = [&](const std::optional<Status>& outcome) {
      for (const auto names : {PowerCut::Names::kSynced, PowerCut::Names::kRandom}) {
        disk.value().Survivors(folder_ / Concat(outcomes.size()), names, random);
        outcomes.push_back(outcome);
      }
    };
    disk.emplace(root_, [&] { cut(std::nullopt); });
    cut(Alter());
  }
  EXPECT_GT(outcomes.size(), 2U);
  for (size_t i = 0; i < outcomes.size() && !HasFailure(); ++i) {
    SCOPED_TRACE(Concat("sync ", i / 2));
    std::filesystem::remove_all(root_);
    std::filesystem::rename(folder_ / Concat(i), root_);
    CheckAndFinish(outcomes[i]);
  }
}

INSTANTIATE_TEST_SUITE_P(
    Each, AlterCrashTest,
    ::testing::Values(
        AlterCase{"Add", TableType::kMergeOnRead, 8, {.add = {"w long"}}},
        AlterCase{"Rename", TableType::kMergeOnRead, 8, {.rename = {"v=w"}}},
        AlterCase{"DropAndAdd", TableType::kMergeOnRead, 6, {.add = {"v int"}, .drop = {"v"}}},
        AlterCase{"Retype", TableType::kCopyOnWrite, 9, {.type = {"v string"}}, true},
        AlterCase{"To6", TableType::kMergeOnRead, 8, {.table_version = 6}},
        AlterCase{"From6", TableType::kMergeOnRead, 6, {.table_version = 9}, true},
        AlterCase{"To9", TableType::kCopyOnWrite, 8, {.table_version = 9}}),
    [](const auto& info) { return info.param.name; });

class AlterTest : public TableTest {
 protected:
  static Input PairRows(std::string_view json) {
    return InputOf(
        {BatchOf({arrow::field("id", arrow::int32()), arrow::field("part", arrow::utf8()),
                  arrow::field("a", arrow::int32()), arrow::field("b", arrow::int32())},
                 json)});
  }

  Table Create(TableOptions options = {}) {
    options.key = {"id"};
    options.partition_by = {"part"};
    Table table = Open(options);
    Must(table.Upsert(PairRows(R"([[1, "x", 1, 2]])")));
    return table;
  }

  // Its calls are not observed, so it can act while one of the table's is held up.
  Table Rival() const { return Must(Table::Open(root_)); }

  Table ImpatientRival() const {
    return Must(
        Table::Open(root_, {.settings = {{"hoodie.write.num.retries.on.conflict.failures", "0"},
                                         {"weir.spark.start.wait_ms", "0"}}}));
  }

  Result<WriteResult> GoBackTo(const std::string& instant) {
    const Table table = Open();
    return engine::Engine::Of(table).WithJob(false, [&](txn::Job& job) -> Result<WriteResult> {
      ARROW_ASSIGN_OR_RAISE(const scan::Snapshot now, txn::LoadRecovered(job));
      ARROW_ASSIGN_OR_RAISE(const scan::Snapshot then,
                            scan::Past::AsOf(job.context(), now, instant));
      return services::ReplaceWithSnapshot(job, now, then, /*dry_run=*/false);
    });
  }
};

TEST_F(AlterTest, AWriteThatBeganBeforeItFails) {
  // The last two leave the names and types as they were, and the write shares no file group.
  const std::vector<AlterOptions> changes = {{.drop = {"b"}},
                                             {.rename = {"b=c"}},
                                             {.add = {"b int"}, .drop = {"b"}},
                                             {.rename = {"a=b", "b=a"}}};
  for (const AlterOptions& change : changes) {
    std::filesystem::remove_all(root_);
    const Table table = Create();
    std::vector<std::string> altered;
    Meanwhile([&] {
      Must(Rival().Alter(change));
      altered = LookOf(Rival());
    });
    EXPECT_TRUE(Fails(table.Upsert(PairRows(R"([[2, "y", 3, 4]])")).status(), ErrorKind::kConflict,
                      {"renamed, dropped or retyped after this write began"}));
    EXPECT_EQ(LookOf(table), altered);
  }
}

TEST_F(AlterTest, AWriteGoesOnAfterAnAddition) {
  const Table table = Create();
  Meanwhile([&] { Must(Rival().Alter({.add = {"c int"}})); });
  Must(table.Upsert(PairRows(R"([[2, "y", 3, 4]])")));
  EXPECT_THAT(RowsOf(table), ElementsAre("1 x 1 2 null", "2 y 3 4 null"));
}

TEST_F(AlterTest, ItTakesInWhatARivalWritesMeanwhile) {
  for (const char* rows : {R"([[2, "y", 3, 4]])", R"([[1, "x", 3, 4]])"}) {
    std::filesystem::remove_all(root_);
    const Table table = Create();
    Meanwhile([&] { Must(Rival().Upsert(PairRows(rows))); });
    Must(table.Alter({.rename = {"a=c"}}));
    EXPECT_THAT(RowsOf(table, {.columns = {"c", "b"}}), Contains("3 4"));
  }
}

TEST_F(AlterTest, TwoAtOnceDoNotSwapBack) {
  const Table table = Create();
  const AlterOptions swap = {.rename = {"a=b", "b=a"}};
  Meanwhile([&] { Must(Rival().Alter(swap)); });
  EXPECT_TRUE(Fails(table.Alter(swap).status(), ErrorKind::kConflict, {"columns meanwhile"}));
  EXPECT_THAT(RowsOf(table, {.columns = {"a", "b"}}), ElementsAre("2 1"));
}

TEST_F(AlterTest, ItWaitsForNoAbandonedCompaction) {
  const Table table = Create({.settings = {{"hoodie.compact.inline", "false"}}});
  Must(table.Upsert(PairRows(R"([[1, "x", 3, 4]])")));
  storage_->before_call = [](const std::string& method, const auto&) {
    return method == "Create" ? Status::IOError("killed") : Status::OK();
  };
  ASSERT_FALSE(table.Compact().ok());
  storage_->before_call = nullptr;
  EXPECT_TRUE(Fails(table.Alter({.drop = {"a"}}).status(), ErrorKind::kConflict, {"compaction"}));
  Must(table.Compact());
  Must(table.Alter({.drop = {"a"}}));
  EXPECT_THAT(RowsOf(table), ElementsAre("1 x 4"));
}

TEST_F(AlterTest, BesideSparkItCommitsPastNoUnfinishedWrite) {
  const Table table =
      Create({.settings = {{"weir.other.writers", "locked"}, {"weir.spark.start.wait_ms", "0"}}});
  Meanwhile([&] {
    EXPECT_TRUE(Fails(ImpatientRival().Alter({.drop = {"a"}}).status(), ErrorKind::kConflict,
                      {"has the old columns"}));
  });
  Must(table.Upsert(PairRows(R"([[2, "y", 3, 4]])")));
  EXPECT_THAT(RowsOf(table), ElementsAre("1 x 1 2", "2 y 3 4"));
}

TEST_F(AlterTest, TheVersionDoesNotChangeBesideAWrite) {
  const Table table = Create();
  Meanwhile([&] {
    EXPECT_TRUE(Fails(ImpatientRival().Alter({.table_version = 6}).status(), ErrorKind::kConflict,
                      {"is unfinished"}));
  });
  Must(table.Upsert(PairRows(R"([[2, "y", 3, 4]])")));
  EXPECT_EQ(Must(table.Info()).table_version, 8);
}

TEST_F(AlterTest, AReadThatHasSeenTheOldVersionFindsTheRows) {
  bool has_changed = true;
  for (int listing = 0; has_changed; ++listing) {
    storage_->before_call = nullptr;
    std::filesystem::remove_all(root_);
    const Table table = Create();
    Must(table.Upsert(PairRows(R"([[1, "x", 3, 4]])"), kNoServices));
    has_changed = false;
    int listings = 0;
    storage_->before_call = [&](const std::string& method, const auto&) {
      if (method != "List" || listings++ != listing) return Status::OK();
      has_changed = true;
      return Rival().Alter({.table_version = 6}).status();
    };
    EXPECT_THAT(RowsOf(table), ElementsAre("1 x 3 4")) << "listing " << listing;
  }
}

TEST_F(AlterTest, APastSnapshotComesBackWithItsColumns) {
  for (const std::optional<int> buckets : {std::optional<int>(), std::optional(3)}) {
    std::filesystem::remove_all(root_);
    const Table table = Create({.ordering_by = {"b"}, .buckets = buckets});
    const WriteResult then = Must(table.Upsert(PairRows(R"([[1, "x", 5, 3], [2, "y", 6, 3]])")));
    const std::vector<std::string> look = LookOf(table);
    Must(table.Upsert(PairRows(R"([[1, "x", 7, 9], [3, "z", 8, 9]])")));
    Must(table.Alter({.add = {"d int"}, .rename = {"a=c"}}));
    const WriteResult back = Must(GoBackTo(then.instant));
    EXPECT_EQ(LookOf(table), look);
    EXPECT_THAT(RowsOf(table, {.columns = {"_hoodie_commit_time"}}),
                ElementsAre(back.instant, back.instant));
    const std::string since = Must(table.Timeline()).rbegin()[1].completion_time;
    EXPECT_TRUE(Fails(table.Changes({.since = since}).status(), ErrorKind::kHistoryGone, {" a "}));
    EXPECT_EQ(RowsOf(*Must(table.Changes({.columns = {"id"}, .since = since}))).size(), 5U);
    Must(table.Upsert(PairRows(R"([[1, "x", 0, 4]])")));
    EXPECT_THAT(RowsOf(table), ElementsAre("1 x 0 4", "2 y 6 3"));
    EXPECT_THAT(FaultsOf(table), IsEmpty());
  }
}

}  // namespace
}  // namespace weir::test
