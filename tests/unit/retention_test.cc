// The default retention: a week of history, within a size, over commits that have been archived.

#include <fstream>

#include "base/text.h"
#include "engine/engine.h"
#include "scan/file_slices.h"
#include "storage/wrapped_storage.h"
#include "support.h"

namespace weir::test {
namespace {

constexpr int kMinutesPerDay = 24 * 60;

class RetentionTest : public TableTest,
                      public ::testing::WithParamInterface<std::tuple<TableType, int>> {
 protected:
  using Options = std::map<std::string, std::string>;

  Table Aged(Options settings = {}) {
    const auto [type, version] = GetParam();
    Context context = engine::DefaultContext(root_, 1);
    context.storage = storage_;
    context.clock = clock_;
    settings.emplace("hoodie.compact.inline.max.delta.commits", "3");
    return Must(engine::Engine::Open(context, "table",
                                     {.key = {"id"},
                                      .partition_by = {"part"},
                                      .table_type = type,
                                      .table_version = version,
                                      .settings = std::move(settings)}))
        .handle();
  }

  // Sets the value of the row 1 to the number of earlier calls, which it returns.
  int Step(const Table& table, const std::string& part = "a", const WriteOptions& options = {}) {
    const int value = static_cast<int>(instants_.size());
    const WriteResult result =
        Must(table.Upsert(SimpleRows(Concat("[[1, \"", part, "\", ", value, "]]")), options));
    Must(result.service_error);
    instants_.push_back(result.instant);
    return value;
  }

  void Steps(const Table& table, int count, int minutes_each = 0) {
    for (int i = 0; i < count; ++i) {
      Step(table);
      Pass(minutes_each);
    }
  }

  // The archive's files must not look as if they were written before the instants in them.
  void Pass(int minutes) {
    clock_->minutes += minutes;
    const auto now =
        std::filesystem::file_time_type::clock::now() + std::chrono::minutes(clock_->minutes);
    for (const auto& file : Files(".commits_.archive", /*in_hoodie=*/true))
      std::filesystem::last_write_time(file, now);
  }

  // False if the past is gone. Rows that are there must be right.
  bool CanRead(const Table& table, int step) const {
    const auto rows = table.Read({.where = "part = 'a'", .as_of = instants_[step]});
    if (Is(ErrorKind::kHistoryGone, rows.status())) return false;
    EXPECT_THAT(RowsOf(*Must(rows)), ElementsAre(Concat("1 a ", step)));
    return true;
  }

  int FirstReadable(const Table& table) const {
    int first = static_cast<int>(instants_.size());
    while (first > 0 && CanRead(table, first - 1)) --first;
    return first;
  }

  size_t OpensOf(const std::function<void()>& work) {
    storage_->Forget();
    work();
    return storage_->Paths("Open").size();
  }

  std::shared_ptr<MovedClock> clock_ = std::make_shared<MovedClock>();
  std::vector<std::string> instants_;
};

TEST_P(RetentionTest, AWeekIsKeptThoughItsCommitsAreArchived) {
  const Table table = Aged();
  Must(table.Upsert(SimpleRows(R"([[1, "idle", 0]])")));
  const std::string start = Must(table.Info()).last_commit;
  Steps(table, 26, kMinutesPerDay / 4);
  Steps(table, 14);
  EXPECT_EQ(FirstReadable(table), 0);
  EXPECT_EQ(Must(table.Info()).oldest_readable_commit, start);
  EXPECT_GT(Must(table.Timeline()).front().instant, instants_[0]);

  // The first 12 steps are now over a week old, and the table was as of the last of them then.
  Pass((3 * kMinutesPerDay) + 300);
  storage_->Forget();
  Steps(table, 12);
  EXPECT_EQ(std::ranges::count(storage_->Paths("List"), "part=idle"), 0);
  const int first = FirstReadable(table);
  EXPECT_LE(first, 11);
  EXPECT_GE(first, 8);
  EXPECT_LT(Must(table.Timeline()).size(), 35U);
  const std::string oldest = Must(table.Info()).oldest_readable_commit;
  EXPECT_GE(oldest, instants_[first]);
  EXPECT_LE(oldest, instants_[12]);

  const std::vector<TimelineEntry> all = Must(table.Timeline("earliest"));
  EXPECT_TRUE(std::ranges::is_sorted(all, {}, &TimelineEntry::instant));
  EXPECT_EQ(std::ranges::count(all, "UPSERT", &TimelineEntry::operation), 1 + 52);
  EXPECT_EQ(Must(table.Timeline(all[4].completion_time)).front().instant, all[5].instant);
  const auto changes =
      Must(table.Changes({.columns = {"v"}, .since = instants_[13], .until = instants_[40]}));
  EXPECT_EQ(RowsOf(*changes).size(), 2U * (40 - 13));
  EXPECT_THAT(FaultsOf(table), IsEmpty());
}

TEST_P(RetentionTest, TenCommitsAreKeptHoweverOld) {
  const Table table = Aged({{"hoodie.compact.inline.max.delta.commits", "100"}});
  Steps(table, 14);
  const bool is_compacted = !Must(table.Compact()).instant.empty();
  Pass(30 * kMinutesPerDay);
  Must(table.Clean());
  EXPECT_EQ(FirstReadable(table), is_compacted ? 0 : 3);
}

TEST_P(RetentionTest, ThePastIsCutToFourTablesOnceItOutgrowsItsSize) {
  const auto bytes_in_storage = [&] {
    int64_t bytes = 0;
    for (const auto& file : Files("_")) bytes += static_cast<int64_t>(file_size(file));
    return bytes;
  };
  const Table table = Aged({{"weir.cleaner.past.size", "1K"}});
  std::string rows = "[[1, \"a\", 0]";
  for (int part = 0; part < 9; ++part) rows += Concat(", [1, \"idle", part, "\", 0]");
  Must(table.Upsert(SimpleRows(rows + "]")));
  Steps(table, 20);
  EXPECT_EQ(Must(table.Clean()).files_deleted, 0);
  Steps(table, 90);
  EXPECT_GT(FirstReadable(table), 0);

  Must(table.Clean());
  const TableInfo info = Must(table.Info());
  const int64_t size = info.base_bytes + info.log_bytes;
  EXPECT_LE(bytes_in_storage() - size, (4 * size) + kKiB);
  EXPECT_GE(bytes_in_storage() - size, 3 * size);
  EXPECT_LT(FirstReadable(table), 85);
}

TEST_P(RetentionTest, ARetentionThatIsSetCleansAfterArchivedCommitsToo) {
  const Table table = Aged();
  for (int i = 0; i < 7; ++i) Step(table, "b");
  Steps(table, 45);
  const auto files_of_b = [&] {
    return std::ranges::count_if(Files(".parquet"), [](const auto& file) {
      return file.parent_path().filename() == "part=b";
    });
  };
  const auto commits = [&] {
    std::vector<TimelineEntry> entries = Must(table.Timeline("earliest"));
    std::erase_if(entries, [](const TimelineEntry& entry) { return entry.operation.empty(); });
    return entries;
  }();
  const std::string all_but_six = Concat(commits.size() - 6);
  EXPECT_EQ(Must(table.Clean({.retain = "1000"})).files_deleted, 0);
  EXPECT_EQ(Must(table.Clean({.retain = "1d"})).files_deleted, 0);
  EXPECT_GT(Must(table.Clean({.retain = all_but_six})).files_deleted, 0);
  EXPECT_EQ(Must(table.Info()).oldest_readable_commit, commits[6].instant);
  EXPECT_GT(files_of_b(), 1);

  const Table brief = Aged({{"hoodie.cleaner.commits.retained", "2"}});
  Steps(brief, 4);
  EXPECT_EQ(files_of_b(), 1);
  EXPECT_THAT(Files("tally.json", /*in_hoodie=*/true), IsEmpty());
}

TEST_P(RetentionTest, ATallyThatIsLostOrBehindLeavesNoOldFile) {
  for (const bool is_lost : {true, false}) {
    const std::string part = is_lost ? "lost" : "behind";
    const Table table = Aged({{"hoodie.clean.automatic", is_lost ? "true" : "false"}});
    for (int i = 0; i < 7; ++i) Step(table, part);
    Steps(table, 32);
    if (is_lost) std::ofstream(Files("tally.json", /*in_hoodie=*/true).at(0)) << "{}";
    Pass(8 * kMinutesPerDay);
    Steps(Aged({{"hoodie.clean.automatic", "true"}}), 12);
    EXPECT_EQ(std::ranges::count_if(Files(".parquet"),
                                    [&](const auto& file) {
                                      return file.parent_path().filename() == "part=" + part;
                                    }),
              1);
  }
}

TEST_P(RetentionTest, AnArchivedPastHasTheColumnsThatItHad) {
  const Table table = Aged();
  Steps(table, 4);
  const arrow::FieldVector wider = {
      arrow::field("id", arrow::int32()), arrow::field("part", arrow::utf8()),
      arrow::field("v", arrow::int32()), arrow::field("note", arrow::utf8())};
  for (int i = 0; i < 32; ++i)
    Must(table.Upsert(InputOf({BatchOf(wider, R"([[2, "b", 0, "new"]])")})));
  ASSERT_GT(Must(table.Timeline()).front().instant, instants_.back());
  EXPECT_EQ(FirstReadable(table), 0);
}

TEST_P(RetentionTest, AnOverwriteHoldsArchivalBackForAWeekAtNoCostInReads) {
  const Table table = Aged();
  const auto overwrite = [&] {
    Must(table.Overwrite(SimpleRows(Concat("[[", instants_.size(), ", \"b\", 0]]")),
                         OverwriteScope::kPartitions));
  };
  std::vector<size_t> most_opens(4);
  for (int step = 0; step < 160; ++step) {
    if (step % 4 == 0) overwrite();
    const size_t opens = OpensOf([&] { Step(table, "a", {.idempotency_key = Concat(step)}); });
    most_opens[step / 40] = std::max(most_opens[step / 40], opens);
  }
  EXPECT_GT(Must(table.Timeline()).size(), 190U);
  EXPECT_LE(most_opens[3], most_opens[2] + 10);
  EXPECT_LT(OpensOf([&] { RowsOf(table); }), 25U);
  EXPECT_THAT(RowsOf(table), ElementsAre("1 a 159", "156 b 0"));
  for (const char* key : {"0", "80", "159"}) {
    EXPECT_TRUE(
        Must(table.Upsert(SimpleRows(R"([[1, "a", -1]])"), {.idempotency_key = key})).repeated);
  }
  for (const char* name : {"replaced.json", "state.json"})
    std::ofstream(Files(name, /*in_hoodie=*/true).at(0)) << R"({"commits": {}})";
  EXPECT_THAT(RowsOf(table), ElementsAre("1 a 159", "156 b 0"));
  EXPECT_TRUE(CanRead(table, 0));

  Pass(8 * kMinutesPerDay);
  Steps(table, 22);
  EXPECT_LT(Must(table.Timeline()).size(), 35U);
  EXPECT_THAT(RowsOf(table), ElementsAre("1 a 181", "156 b 0"));
}

TEST_P(RetentionTest, ARestoreFreesTheKeysThatTheDigestHas) {
  const Table table = Aged();
  Step(table, "a", {.idempotency_key = "kept"});
  Must(table.CreateSavepoint());
  Steps(table, 70);
  const std::string saved = Must(table.CreateSavepoint()).instant;
  Step(table, "a", {.idempotency_key = "undone"});
  Steps(table, 12);
  Must(table.Restore(saved));
  const auto is_used = [&](const char* key) {
    return Must(table.Upsert(SimpleRows(R"([[1, "a", 0]])"), {.idempotency_key = key})).repeated;
  };
  EXPECT_TRUE(is_used("kept"));
  EXPECT_FALSE(is_used("undone"));
}

TEST_P(RetentionTest, APurgeErasesThePastOfArchivedCommits) {
  const Table table = Aged();
  Steps(table, 45);
  EXPECT_THAT(Must(table.Purge()).obstacles, IsEmpty());
  EXPECT_EQ(Files(".parquet").size() + Files(".log.").size(), 1U);
  EXPECT_GE(FirstReadable(table), 44);
  EXPECT_GE(Must(table.Info()).oldest_readable_commit, instants_.back());
}

// It lists a table on a disk as an object store would, in tiny pages.
class SmallPages : public WrappedStorage {
 public:
  SmallPages(std::shared_ptr<Storage> real, size_t size, bool can_skip)
      : WrappedStorage(real, "", ""), disk_(std::move(real)), size_(size), can_skip_(can_skip) {}

  Result<ListingPage> ListPage(const ListRequest& request) override {
    (request.token.empty() ? fresh : continued) += 1;
    ARROW_ASSIGN_OR_RAISE(std::vector<FileEntry> entries, disk_->List(request.folder));
    const std::string after = std::max(request.token, can_skip_ ? request.after : "");
    std::erase_if(entries, [&](const FileEntry& entry) { return entry.name <= after; });
    if (entries.size() <= size_) return ListingPage{entries};
    entries.resize(size_);
    return ListingPage{entries, entries.back().name};
  }

  std::atomic<int> fresh = 0;
  std::atomic<int> continued = 0;

 private:
  std::shared_ptr<Storage> disk_;
  size_t size_;
  bool can_skip_;
};

TEST_P(RetentionTest, PagedListingsGiveTheSameAndSkipOldLogs) {
  std::mt19937_64 random = SeededRandom();
  const Table table = Aged({{"hoodie.archive.automatic", "false"}});
  for (int step = 0; step < 62; ++step) Steps(table, 1, random() % 8 == 0 ? 90 : 1);
  Context context = engine::DefaultContext(root_, 1).WithWorkspace();
  context.fetcher = context.executor;
  const scan::Snapshot snapshot = Must(scan::Snapshot::LoadExisting(context));
  const auto names = [&](const Context& listing) {
    std::vector<std::string> all;
    for (const scan::FileSlice& slice : Must(scan::ListPartition(listing, snapshot, "part=a"))) {
      all.push_back(Must(slice.base).name.ToString());
      for (const scan::DataFile& log : slice.logs) all.push_back(log.name.ToString());
    }
    return all;
  };
  for (const size_t size : {4, 7, 20, 50}) {
    for (const bool can_skip : {true, false}) {
      const auto store = std::make_shared<SmallPages>(context.storage, size, can_skip);
      const hudi::Timeline paged = Must(hudi::Timeline::List(*store, snapshot.config));
      EXPECT_TRUE(paged.HasSameCompleted(snapshot.timeline));
      EXPECT_EQ(paged.instants().size(), snapshot.timeline.instants().size());
      EXPECT_EQ(store->continued == 0, can_skip);

      store->fresh = store->continued = 0;
      Context remote = context;
      remote.storage = store;
      EXPECT_EQ(names(remote), names(context));
      const size_t requests = store->fresh + store->continued;
      EXPECT_LE(requests, can_skip ? 3 + (Files(".parquet").size() / size) : SIZE_MAX);
    }
  }
}

INSTANTIATE_TEST_SUITE_P(All, RetentionTest,
                         ::testing::Values(std::tuple(TableType::kMergeOnRead, 8),
                                           std::tuple(TableType::kCopyOnWrite, 9),
                                           std::tuple(TableType::kMergeOnRead, 6)));

}  // namespace
}  // namespace weir::test
