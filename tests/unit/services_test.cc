// What each service does, and what it must leave alone.

#include <fstream>
#include <nlohmann/json.hpp>
#include <sstream>

#include "base/text.h"
#include "engine/engine.h"
#include "hudi/timeline/timeline_record.h"
#include "memory/budget.h"
#include "owned_table.h"
#include "support.h"

namespace weir::test {
namespace {

namespace fs = std::filesystem;
using ::testing::AllOf;
using ::testing::Contains;
using ::testing::HasSubstr;
using ::testing::Not;
using ::testing::SizeIs;
using ::testing::StartsWith;
using Settings = std::map<std::string, std::string>;

class ServicesTest : public TableTest,
                     public ::testing::WithParamInterface<std::tuple<TableType, int>> {
 protected:
  Table Create(Settings settings = {}) {
    const auto [type, version] = GetParam();
    return Open({.key = {"id"},
                 .partition_by = {"part"},
                 .table_type = type,
                 .table_version = version,
                 .settings = std::move(settings)});
  }

  static WriteResult Set(const Table& table, int id, int value, const WriteOptions& options = {}) {
    WriteResult result =
        Must(table.Upsert(SimpleRows(Concat("[[", id, ", \"a\", ", value, "]]")), options));
    Must(result.service_error);
    return result;
  }

  // Gives the one file group a new base file, and returns that commit's instant.
  static std::string Rewrite(const Table& table, int value) {
    const std::string written = Set(table, 1, value, kNoServices).instant;
    return std::max(written, Must(table.Compact()).instant);
  }

  bool AnyFileHolds(std::string_view text) const {
    return std::ranges::any_of(Files("", /*in_hoodie=*/true), [&](const fs::path& file) {
      return (std::ostringstream() << std::ifstream(file).rdbuf()).str().find(text) !=
             std::string::npos;
    });
  }

  static Status ReadAsOf(const Table& table, const std::string& time) {
    return table.Read({.as_of = time}).status();
  }
  bool IsMergeOnRead() const { return std::get<TableType>(GetParam()) == TableType::kMergeOnRead; }
};

TEST_P(ServicesTest, CompactionObeysAGivenCadenceAndKeepsEachRowsCommitTime) {
  const Table table = Create({{"hoodie.compact.inline.max.delta.commits", "5"}});
  Must(table.Upsert(SimpleRows(R"([[1, "a", 0], [2, "a", 0], [3, "b", 0]])")));
  for (int value = 1; value < 4; ++value) EXPECT_THAT(Set(table, 1, value).services, IsEmpty());
  const ReadOptions times{.columns = {"_hoodie_commit_time", "_hoodie_commit_seqno", "id"},
                          .where = "id > 1"};
  const auto before = RowsOf(table, times);
  storage_->Forget();
  const WriteResult fifth = Set(table, 1, 4);
  ASSERT_THAT(fifth.services, SizeIs(IsMergeOnRead() ? 1 : 0));
  EXPECT_THAT(storage_->Paths("Create"), Not(Contains(StartsWith("part=b"))));
  EXPECT_THAT(RowsOf(table, {.read_optimized = true}), ElementsAre("1 a 4", "2 a 0", "3 b 0"));
  EXPECT_EQ(RowsOf(table, times), before);
  EXPECT_EQ(Must(table.Compact()).instant, "");
}

TEST_P(ServicesTest, ADryRunChangesNoFileAndCountsWhatTheRunDoes) {
  const Table table = Create({{"hoodie.parquet.small.file.limit", "0"},
                              {"hoodie.cleaner.commits.retained", "1"},
                              {"hoodie.keep.min.commits", "1"},
                              {"hoodie.compact.inline", "false"}});
  for (int i = 0; i < 6; ++i) Set(table, i % 2, i, kNoServices);
  for (const auto service :
       {&Table::Compact, &Table::Cluster, &Table::Clean, &Table::Archive, &Table::Purge}) {
    const auto files = Files("", /*in_hoodie=*/true);
    const ServiceResult planned = Must((table.*service)({.dry_run = true}));
    SCOPED_TRACE(planned.service);
    EXPECT_EQ(Files("", /*in_hoodie=*/true), files);
    const ServiceResult done = Must((table.*service)({}));
    EXPECT_EQ(std::tie(planned.file_groups, planned.files_deleted, planned.bytes_deleted,
                       planned.instants),
              std::tie(done.file_groups, done.files_deleted, done.bytes_deleted, done.instants));
    EXPECT_EQ(done.file_groups + done.files_deleted + done.instants > 0,
              IsMergeOnRead() || service != &Table::Compact);
  }
}

TEST_P(ServicesTest, CleaningKeepsTheRetainedCommitsAndTheirChanges) {
  const Table table = Create();
  std::vector<std::string> instants;
  instants.reserve(6);
  for (int value = 0; value < 6; ++value) instants.push_back(Rewrite(table, value));
  EXPECT_GT(Must(table.Clean({.retain = IsMergeOnRead() ? "4" : "2"})).files_deleted, 0);
  for (int value = 3; value < 6; ++value) {
    EXPECT_THAT(RowsOf(table, {.as_of = instants[value]}), ElementsAre(Concat("1 a ", value)));
  }
  EXPECT_TRUE(Fails(ReadAsOf(table, instants[1]), ErrorKind::kHistoryGone, {"cleaner"}));
  EXPECT_TRUE(Fails(table.Clean({.retain = "0"}).status(), ErrorKind::kInvalidInput, {"7d"}));
}

TEST_P(ServicesTest, CleaningByAgeKeepsWhatWasCurrentThen) {
  struct LateClock : Clock {
    std::chrono::hours ahead{0};
    TimePoint Now() override { return Clock::Now() + ahead; }
  };
  const auto clock = std::make_shared<LateClock>();
  Set(Create(), 1, 0);
  Context context = engine::DefaultContext(root_, 1);
  context.clock = clock;
  const Table table = Must(engine::Engine::Open(context, "table", {})).handle();
  std::vector<std::string> instants;
  for (int day = 1; day <= 10; ++day) {
    clock->ahead = std::chrono::days(day);
    instants.push_back(Rewrite(table, day));
  }
  clock->ahead += std::chrono::hours(1);
  EXPECT_EQ(Must(table.Clean({.retain = "30d"})).files_deleted, 0);
  Must(table.Clean({.retain = "7d"}));
  EXPECT_THAT(RowsOf(table, {.as_of = instants[2]}), ElementsAre("1 a 3"));
  EXPECT_TRUE(Fails(ReadAsOf(table, instants[1]), ErrorKind::kHistoryGone, {"cleaner"}));
}

TEST_P(ServicesTest, InlineServicesListOnlyWherePartitionsChanged) {
  const Table table = Create({{"hoodie.cleaner.commits.retained", "10"}});
  Must(table.Upsert(SimpleRows(R"([[1, "a", 0], [2, "idle", 0]])")));
  for (int value = 0; value < 5; ++value) Set(table, 1, value);
  storage_->Forget();
  for (int value = 0; value < 35; ++value) Set(table, 1, value);
  EXPECT_THAT(storage_->Paths("Delete"), Contains(StartsWith("part=a/")));
  EXPECT_THAT(storage_->Paths("List"), Not(Contains("part=idle")));
}

TEST_P(ServicesTest, ASavepointOutlastsCleaningAndArchivalAndCanBeRestored) {
  const Table table = Create({{"hoodie.cleaner.commits.retained", "1"},
                              {"hoodie.keep.min.commits", "2"},
                              {"hoodie.keep.max.commits", "3"}});
  Set(table, 1, 0);
  const std::string saved = Set(table, 1, 1).instant;
  EXPECT_EQ(Must(table.CreateSavepoint("", "good")).instant, saved);
  for (int value = 2; value < 12; ++value)
    Set(table, value % 3, value, {.idempotency_key = Concat(value)});
  Must(table.Overwrite(SimpleRows(R"([[7, "b", 7]])"), OverwriteScope::kTable));
  const std::string later = Must(table.CreateSavepoint()).instant;
  Set(table, 8, 8);
  EXPECT_EQ(Must(table.Savepoints()).at(0).comment, "good");
  EXPECT_TRUE(
      Fails(table.Restore(saved).status(), ErrorKind::kInvalidInput, {later, "drop it first"}));
  Must(table.DropSavepoint(later));

  EXPECT_GE(Must(table.Restore(saved)).instants, 12);
  EXPECT_THAT(RowsOf(table), ElementsAre("1 a 1"));
  EXPECT_THAT(FaultsOf(table), IsEmpty());
  EXPECT_FALSE(Set(table, 1, 5, {.idempotency_key = "5"}).repeated) << "that commit was undone";

  for (int value = 0; value < 8; ++value) Set(table, 1, value);
  Must(table.DropSavepoint(saved));
  for (int value = 0; value < 8; ++value) Set(table, 1, value);
  EXPECT_EQ(Must(table.Clean({.dry_run = true})).files_deleted, 0)
      << "inline cleaning must go back for them";
  EXPECT_GT(Must(table.Timeline()).front().instant, saved);
}

TEST_P(ServicesTest, ThePastOfARestoredTableDoesNotMissWhatWasUndone) {
  const Table table = Create();
  const std::string saved = Set(table, 1, 0).instant;
  Must(table.CreateSavepoint());
  for (int value = 1; value < 5; ++value) Rewrite(table, value);
  Must(table.Clean({.retain = "1"}));
  Must(table.Restore());
  Set(table, 1, 9);
  EXPECT_THAT(RowsOf(table, {.as_of = saved}), ElementsAre("1 a 0"));
  EXPECT_THAT(RowsOf(*Must(table.Changes({.since = "earliest"}))), SizeIs(3));
}

TEST_P(ServicesTest, CheckFindsAFileThatOnlyASavepointNeeds) {
  const Table table = Create();
  const std::string saved = Rewrite(table, 0);
  Must(table.CreateSavepoint());
  Rewrite(table, 1);
  fs::remove(Files("_" + saved + ".parquet").at(0));
  EXPECT_THAT(FaultsOf(table), ElementsAre(AllOf(StartsWith("missing"), HasSubstr("savepoint"))));
}

TEST_P(ServicesTest, NoServiceHidesTheLossOfAFile) {
  const Table table = Create();
  Set(table, 1, 0);
  const std::string lost = Set(table, 1, 1).instant;
  const fs::path file = Files(IsMergeOnRead() ? ".log." : lost).at(0);
  if (IsMergeOnRead()) Set(table, 1, 2);
  fs::remove(file);
  for (const auto service : {&Table::Compact, &Table::Cluster}) {
    if (service == &Table::Compact && !IsMergeOnRead()) continue;
    ServiceOptions options;
    if (service == &Table::Cluster) options.sort_by = {"v"};
    EXPECT_TRUE(Fails((table.*service)(options).status(), ErrorKind::kCorrupt,
                      {file.filename(), "overwrite"}));
  }
}

TEST_P(ServicesTest, AnOverwriteEndsWhatADamagedFileHoldsUp) {
  const Table table = Create();
  Set(table, 1, 0);
  const std::string last = Set(table, 1, 1).instant;
  fs::resize_file(Files(IsMergeOnRead() ? ".parquet" : last).at(0), 100);
  EXPECT_TRUE(
      Fails((IsMergeOnRead() ? table.Compact() : table.Cluster({.sort_by = {"v"}})).status(),
            ErrorKind::kCorrupt, {"overwrite"}));
  Must(Must(table.Overwrite(SimpleRows(R"([[1, "a", 2]])"), OverwriteScope::kPartitions))
           .service_error);
  EXPECT_THAT(ActionsOf(table), Not(Contains(HasSubstr("."))));
  EXPECT_THAT(FaultsOf(table), IsEmpty());
}

TEST_P(ServicesTest, OnlyATableWithACatalogCompactsLogsForTheirAge) {
  Set(Create(), 1, 0);
  const auto clock = std::make_shared<MovedClock>();
  Context context = engine::DefaultContext(root_, 1);
  context.clock = clock;
  const Table table = Must(engine::Engine::Open(context, "table", {})).handle();
  const auto base_rows_after = [&](int minutes) {
    clock->minutes = minutes;
    Set(table, 1, minutes);
    return RowsOf(table, {.read_optimized = true});
  };
  base_rows_after(1);
  EXPECT_THAT(base_rows_after(70), ElementsAre(IsMergeOnRead() ? "1 a 0" : "1 a 70"));
  Must(table.ChangeSettings({{"hoodie.datasource.hive_sync.metastore.uris", "thrift://127.0.0.1:1"},
                             {"hoodie.datasource.hive_sync.enable", "false"}}));
  EXPECT_THAT(base_rows_after(71), ElementsAre("1 a 71"));
  base_rows_after(72);
  EXPECT_THAT(base_rows_after(100), ElementsAre(IsMergeOnRead() ? "1 a 71" : "1 a 100"));
  EXPECT_THAT(base_rows_after(133), ElementsAre("1 a 133"));

  // Of many groups that are too old, each write takes a fifth.
  const auto set_all = [&](int value) {
    std::vector<std::string> rows;
    for (int id = 2; id < 21; ++id) rows.push_back(Concat("[", id, ", \"", id, "\", ", value, "]"));
    Must(table.Upsert(SimpleRows("[" + Join(rows, ",") + "]")));
  };
  set_all(0);
  set_all(1);
  for (const size_t fresh : {5, 10, 15, 19}) {
    base_rows_after(200);
    EXPECT_THAT(RowsOf(table, {.where = "v = 1", .read_optimized = true}),
                SizeIs(IsMergeOnRead() ? fresh : 19));
  }
}

TEST_P(ServicesTest, AnotherEnginesTableIsCleanedInlineOnlyOnceItsRetentionIsKnown) {
  const Table table = Create({{"hoodie.compact.inline.max.delta.commits", "5"}});
  const std::string first = Set(table, 1, 0).instant;
  Disown(*storage_);
  Must(table.ChangeSettings({{"weir.other.writers", "none"}}));
  for (int value = 1; value < 20; ++value) Set(table, 1, value);
  EXPECT_THAT(RowsOf(table, {.as_of = first}), ElementsAre("1 a 0"));
  Must(table.ChangeSettings({{"hoodie.cleaner.commits.retained", "10"}}));
  Set(table, 1, 20);
  EXPECT_TRUE(Fails(ReadAsOf(table, first), ErrorKind::kHistoryGone, {"cleaner"}));
}

TEST_P(ServicesTest, APastThatHasBeenCleanedCannotBeSaved) {
  const Table table = Create();
  const std::string first = Rewrite(table, 0);
  Rewrite(table, 1);
  Must(table.Purge());
  EXPECT_TRUE(Fails(table.CreateSavepoint(first).status(), ErrorKind::kHistoryGone, {"cleaner"}));
  EXPECT_TRUE(Fails(table.Restore().status(), ErrorKind::kInvalidInput, {"no savepoint"}));
}

TEST_P(ServicesTest, ArchivalWaitsUntilReplacedFilesAreGone) {
  const Table table = Create({{"hoodie.clean.automatic", "false"},
                              {"hoodie.keep.min.commits", "2"},
                              {"hoodie.keep.max.commits", "3"}});
  Set(table, 9, 9);
  Must(table.Overwrite(SimpleRows(R"([[1, "a", 0]])"), OverwriteScope::kTable));
  for (int value = 0; value < 10; ++value) Set(table, 1, value);
  EXPECT_EQ(ActionsOf(table).front(), "replacecommit");
  Must(table.Clean({.retain = "2"}));
  Must(table.Archive());
  EXPECT_THAT(ActionsOf(table), Not(Contains("replacecommit")));
  EXPECT_THAT(RowsOf(table), ElementsAre("1 a 9"));
}

TEST_P(ServicesTest, ThePastAndIdempotencyKeysOutliveArchival) {
  const Table table = Create({{"hoodie.clean.automatic", "false"},
                              {"hoodie.compact.inline", "false"},
                              {"hoodie.keep.min.commits", "1"},
                              {"hoodie.keep.max.commits", "2"}});
  std::vector<WriteResult> commits;
  commits.reserve(26);  // Enough for the archive's files to be merged.
  for (int value = 0; value < 26; ++value)
    commits.push_back(Set(table, 1, value, {.idempotency_key = Concat("é/", value)}));
  EXPECT_THAT(ActionsOf(table), SizeIs(2));
  for (const int value : {0, 11, 25}) {
    const WriteResult again = Set(table, 1, -1, {.idempotency_key = Concat("é/", value)});
    EXPECT_TRUE(again.repeated);
    EXPECT_EQ(again.instant, commits[value].instant);
    EXPECT_THAT(RowsOf(table, {.as_of = again.instant}), ElementsAre(Concat("1 a ", value)));
  }
  EXPECT_THAT(RowsOf(*Must(table.Changes({.since = "earliest"}))), SizeIs(51));
}

TEST_P(ServicesTest, AWriteThatChangesNothingStillUsesItsKey) {
  const Table table = Create();
  Set(table, 1, 0);
  Must(table.DeleteWhere("id = 2", {.idempotency_key = "k"}));
  Set(table, 2, 0);
  EXPECT_TRUE(Must(table.DeleteWhere("id = 2", {.idempotency_key = "k"})).repeated);
  EXPECT_THAT(RowsOf(table), SizeIs(2));
}

TEST_P(ServicesTest, ClusteringMergesSmallFilesAndSorts) {
  budget_.Override({.pressure = Pressure::kHigh});
  const Table table = Create({{"hoodie.parquet.small.file.limit", "0"}});
  Must(table.Upsert(SimpleRows(R"([[1, "a", 3], [2, "a", -7], [9, "b", 0]])")));
  Must(table.Upsert(SimpleRows(R"([[3, "a", null], [4, "a", 300], [1, "a", 2]])")));
  const std::string before = Must(table.Timeline()).back().completion_time;
  EXPECT_EQ(Must(table.Cluster()).file_groups, 2);
  EXPECT_EQ(Must(table.Cluster()).file_groups, 0);
  EXPECT_EQ(Must(table.Cluster({.sort_by = {"v", "id"}})).files_written, 2);
  EXPECT_THAT(RowsOf(*Must(table.Read({.columns = {"v"}, .where = "part = 'a'"}))),
              ElementsAre("null", "-7", "2", "300"));
  EXPECT_THAT(RowsOf(table, {.since = before}), IsEmpty());
  EXPECT_EQ(
      Must(table.Upsert(SimpleRows(R"([[1, "a", 0], [2, "a", 0], [3, "a", 0], [4, "a", 0]])")))
          .updated,
      4);
  EXPECT_THAT(RowsOf(table), ElementsAre("1 a 0", "2 a 0", "3 a 0", "4 a 0", "9 b 0"));
  EXPECT_TRUE(Fails(table.Cluster({.sort_by = {"w"}}).status(), ErrorKind::kInvalidInput,
                    {"no column", "w"}));
}

TEST_P(ServicesTest, PurgeLeavesNoTraceOfADeletedRowOrSaysWhy) {
  const auto rows = [](std::string_view json) {
    return InputOf({BatchOf({arrow::field("id", arrow::utf8()), arrow::field("part", arrow::utf8()),
                             arrow::field("v", arrow::utf8())},
                            json)});
  };
  const Table table = Create({{"hoodie.parquet.compression.codec", "uncompressed"}});
  Must(table.Upsert(
      rows(R"([["secret1", "a", "secret"], ["stays", "a", "x"], ["secret2", "b", "secret"]])")));
  const std::string saved = Must(table.CreateSavepoint()).instant;
  Must(table.Upsert(rows(R"([["secret1", "a", "secret too"]])")));
  Must(table.Overwrite(rows(R"([["new", "b", "x"]])"), OverwriteScope::kPartitions));
  Must(table.DeleteWhere("id = 'secret1'"));
  fs::copy(Files("_" + saved + ".parquet").at(0),
           root_ / "part=a/lost-0_0-0-0_29990101000000000.parquet");

  for (const bool dry_run : {true, false}) {
    EXPECT_THAT(Must(table.Purge({.dry_run = dry_run})).obstacles,
                ElementsAre(HasSubstr("savepoint " + saved)));
  }
  EXPECT_TRUE(AnyFileHolds("secret"));
  Must(table.DropSavepoint(saved));
  EXPECT_THAT(Must(table.Purge()).obstacles, IsEmpty());
  EXPECT_FALSE(AnyFileHolds("secret"));
  EXPECT_THAT(RowsOf(table), ElementsAre("new b x", "stays a x"));
}

TEST_P(ServicesTest, CheckFindsEachKindOfFault) {
  const Table table = Create({{"hoodie.parquet.small.file.limit", "0"},
                              {"hoodie.keep.min.commits", "1"},
                              {"hoodie.clean.automatic", "false"},
                              {"hoodie.compact.inline", "false"}});
  Must(table.Upsert(SimpleRows(
      R"([[1, "a", 0], [1, "b", 0], [1, "c", 0], [1, "d", 0], [1, "e", 0], [1, "f", 0]])")));
  Must(table.Append(SimpleRows(R"([[2, "a", 0]])")));
  EXPECT_EQ(Must(table.Archive()).instants, 1);
  EXPECT_THAT(FaultsOf(table), IsEmpty());
  EXPECT_EQ(Must(table.Check()).rows, 7);

  const auto base_in = [&](const char* part) {
    return fs::directory_entry(Files(Concat("part=", part, "/")).back()).path();
  };
  InsertBlindly(table, SimpleRows(R"([[1, "a", 1]])"));
  fs::remove(base_in("b"));
  fs::resize_file(base_in("c"), 100);
  std::fstream(base_in("d"), std::ios::in | std::ios::out).seekp(35) << '~';
  fs::copy(base_in("e"), root_ / "part=e/lost-0_0-0-0_29990101000000000.parquet");
  fs::remove(root_ / "part=f/.hoodie_partition_metadata");
  EXPECT_THAT(FaultsOf(table),
              ElementsAre(AllOf(StartsWith("damaged part=c/"), HasSubstr("100 bytes")),
                          StartsWith("damaged part=d/"),
                          AllOf(StartsWith("duplicate part=a:"), HasSubstr("1 key")),
                          StartsWith("missing part=b/"),
                          StartsWith("missing part=f/.hoodie_partition_metadata"),
                          StartsWith("orphaned part=e/lost")));
}

TEST_P(ServicesTest, AFailedServiceLeavesTheCommitAndIsResumedByTheNextWrite) {
  const Table table = Create(
      {{"hoodie.compact.inline.max.delta.commits", "2"}, {"hoodie.cleaner.commits.retained", "1"}});
  Set(table, 1, 0, kNoServices);
  Set(table, 1, 1, kNoServices);
  storage_->before_call = [&](const std::string& method, const std::string& path) {
    const bool fails =
        method == (IsMergeOnRead() ? "Create" : "Delete") && path.ends_with(".parquet");
    return fails ? MakeError(ErrorKind::kSystem, "the disk failed") : Status::OK();
  };
  const WriteResult result = Must(table.Upsert(SimpleRows(R"([[1, "a", 2]])")));
  EXPECT_TRUE(Fails(result.service_error, ErrorKind::kSystem,
                    {IsMergeOnRead() ? "compaction" : "cleaning"}));
  EXPECT_THAT(ActionsOf(table), Contains(HasSubstr(".")));
  storage_->before_call = nullptr;
  Set(table, 1, 3);
  EXPECT_THAT(ActionsOf(table), Not(Contains(HasSubstr("."))));
  EXPECT_THAT(RowsOf(table), ElementsAre("1 a 3"));
}

TEST_P(ServicesTest, ANewTableStoresNoOptionThatCouldNotBeSetLater) {
  for (const auto& [key, value] : Settings{{"hoodie.keep.min.commits", "40"},
                                           {"hoodie.clustering.plan.strategy.sort.columns", "w"}}) {
    const Status status = Create({{key, value}}).Upsert(SimpleRows(R"([[1, "a", 0]])")).status();
    EXPECT_TRUE(Fails(status, ErrorKind::kInvalidInput, {value == "w" ? "to sort by" : key}));
    EXPECT_THAT(Files("", /*in_hoodie=*/true), IsEmpty());
  }
}

TEST_P(ServicesTest, AnEmptyTableRemembersItsOtherWriters) {
  const auto columns = arrow::schema({{"id", arrow::int32()}, {"part", arrow::utf8()}});
  Must(Create({{"weir.other.writers", "locked"}}).Create(*columns));
  EXPECT_THAT(Must(Open().Settings()),
              Contains(::testing::FieldsAre("weir.other.writers", "locked", true)));
}

TEST_P(ServicesTest, AnOptionOfAnotherServiceIsRefused) {
  const Table table = Create();
  Set(table, 1, 0);
  EXPECT_TRUE(
      Fails(table.Purge({.retain = "7d"}).status(), ErrorKind::kInvalidInput, {"for Clean"}));
  EXPECT_TRUE(
      Fails(table.Compact({.sort_by = {"v"}}).status(), ErrorKind::kInvalidInput, {"for Cluster"}));
  EXPECT_TRUE(
      Fails(table.Clean({.keep_files = true}).status(), ErrorKind::kInvalidInput, {"keep_files"}));
}

TEST_P(ServicesTest, AHoldThatCannotBeReadKeepsAllOfThePast) {
  const Table table = Create();
  for (int value = 0; value < 4; ++value) Rewrite(table, value);
  Must(storage_->Put(".hoodie/weir/holds/v1/view", "something new"));
  EXPECT_EQ(Must(table.Clean({.retain = "1"})).files_deleted, 0);
  Must(storage_->Delete({".hoodie/weir/holds/v1/view"}));
  EXPECT_GT(Must(table.Clean({.retain = "1"})).files_deleted, 0);
}

TEST_P(ServicesTest, ALaterReleaseCanKeepThisOneFromWritingButNotFromReading) {
  const Table table = Create();
  Set(table, 1, 0);
  Must(storage_->Put(".hoodie/weir/settings.properties",
                     "weir.settings.version=2\nweir.created.table=true\nweir.later=1\nconvention."
                     "hoodie.table.timeline.timezone=UTC\n"));
  EXPECT_TRUE(Fails(table.Upsert(SimpleRows(R"([[1, "a", 1]])")).status(), ErrorKind::kUnsupported,
                    {"newer Weir"}));
  EXPECT_TRUE(Fails(table.Clean().status(), ErrorKind::kUnsupported, {"newer Weir"}));
  EXPECT_THAT(RowsOf(table), ElementsAre("1 a 0"));
  EXPECT_TRUE(hudi::IsOwnPlan({{"extraMetadata", hudi::OwnPlanMark()}}));
  EXPECT_ANY_THROW(hudi::IsOwnPlan({{"extraMetadata", {{"weir.plan.version", "2"}}}}));
}

TEST_P(ServicesTest, CostLevelsOffOnDefaults) {
  struct Cost {
    size_t write_calls = 0;
    size_t all_write_calls = 0;
    size_t read_calls = 0;
    size_t files = 0;
    ptrdiff_t descriptors = 0;
    int64_t resident_bytes = 0;
  };
  std::mt19937_64 random = SeededRandom();
  const Table table = Create();
  const int window = IsSoak() ? 500 : 50;
  std::vector<Cost> worst(4);
  for (int commit = 0; commit < 4 * window; ++commit) {
    Cost& cost = worst[commit / window];
    const auto calls = [&] {
      const size_t count = storage_->Paths("Open").size() + storage_->Paths("List").size();
      storage_->Forget();
      return count;
    };
    Set(table, static_cast<int>(random() % 20), commit,
        {.idempotency_key = IsSoak() ? Concat(commit) : ""});
    const size_t write_calls = calls();
    cost.write_calls = std::max(cost.write_calls, write_calls);
    cost.all_write_calls += write_calls;
    RowsOf(table);
    cost.read_calls = std::max(cost.read_calls, calls());
    // The data files are a week's history.
    cost.files = std::max(cost.files, Files("", /*in_hoodie=*/true).size() - Files("").size());
    cost.descriptors =
        std::distance(fs::directory_iterator("/proc/self/fd"), fs::directory_iterator());
    cost.resident_bytes = PeakResidentBytes();
  }
  // An archival that merges ten files of the archive opens them, and keeps them for one more.
  // A compaction may fall on the same write.
  EXPECT_LE(worst[3].write_calls, worst[1].write_calls + 70);
  EXPECT_LE(worst[3].all_write_calls, worst[1].all_write_calls * 6 / 5);
  EXPECT_LE(worst[3].read_calls, worst[1].read_calls + 5);
  EXPECT_LE(worst[3].files, worst[1].files + 25);
  EXPECT_EQ(worst[3].descriptors, worst[1].descriptors);
#if !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)
  EXPECT_LE(worst[3].resident_bytes, worst[1].resident_bytes + (16 * kMiB));
#endif
}

INSTANTIATE_TEST_SUITE_P(All, ServicesTest,
                         ::testing::Combine(::testing::Values(TableType::kMergeOnRead,
                                                              TableType::kCopyOnWrite),
                                            ::testing::Values(6, 8)));

}  // namespace
}  // namespace weir::test
