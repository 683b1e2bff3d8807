// A write is all or nothing, whatever storage or another writer does.

#include <fstream>

#include "support.h"

namespace weir::test {
namespace {

namespace fs = std::filesystem;

class CommitTest : public TableTest,
                   public ::testing::WithParamInterface<std::tuple<TableType, int>> {
 protected:
  Table Fresh() {
    storage_->before_call = nullptr;
    fs::remove_all(root_);
    const auto [type, version] = GetParam();
    Table table = Open({.key = {"id"},
                        .partition_by = {"part"},
                        .table_type = type,
                        .table_version = version,
                        .threads = 1});
    Must(table.Upsert(SimpleRows(R"([[1, "a", 0], [2, "b", 0]])")));
    return table;
  }

  static Status Change(const Table& table) {
    return table.Upsert(SimpleRows(R"([[1, "a", 1], [3, "c", 1]])")).status();
  }

  // An empty partition is harmless, and may be in use by a rival.
  std::vector<fs::path> FilesThatMatter() const {
    std::vector<fs::path> files = Files("", /*in_hoodie=*/true);
    std::erase_if(files,
                  [](const auto& f) { return f.filename() == ".hoodie_partition_metadata"; });
    return files;
  }

  // Runs `interfere` just before the next write first makes the storage call `when`.
  Status ChangeWhile(const Table& table, const std::string& when,
                     const std::function<void()>& interfere) {
    bool done = false;
    storage_->before_call = [&](const std::string& method, const auto&) {
      if (method == when && !std::exchange(done, true)) interfere();
      return Status::OK();
    };
    Status status = Change(table);
    storage_->before_call = nullptr;
    return status;
  }

  const std::vector<std::string> old_rows_ = {"1 a 0", "2 b 0"};
  const std::vector<std::string> new_rows_ = {"1 a 1", "2 b 0", "3 c 1"};
};

TEST_P(CommitTest, AFailedWriteLeavesNoTrace) {
  for (const char* failing : {"Beat", "Put", "Create", "Write", "Close"}) {
    SCOPED_TRACE(failing);
    const Table table = Fresh();
    const std::vector<fs::path> before = FilesThatMatter();
    storage_->before_call = [&](const std::string& method, const auto&) {
      return method == failing ? MakeError(ErrorKind::kSystem, "the disk failed") : Status::OK();
    };
    EXPECT_TRUE(Fails(Change(table), ErrorKind::kSystem, {"the disk failed"}));
    EXPECT_EQ(FilesThatMatter(), before);
  }
}

TEST_P(CommitTest, ACommitOfUnknownOutcomeDeletesNothing) {
  const Table table = Fresh();
  storage_->before_call = [&](const std::string& method, const std::string& path) {
    const bool commits = method == "PutDone" && path.ends_with("commit");
    return commits ? MakeError(ErrorKind::kSystem, "no answer") : Status::OK();
  };
  storage_->Forget();
  EXPECT_TRUE(Fails(Change(table), ErrorKind::kCommitUnknown, {"no answer", "timeline"}));
  EXPECT_THAT(storage_->Paths("Delete"), IsEmpty());
  EXPECT_THAT(storage_->Paths("DeleteTree"), IsEmpty());
  EXPECT_EQ(RowsOf(table), new_rows_);
}

TEST_P(CommitTest, ACompletedFileOfAnotherIsNotTakenForOurs) {
  bool is_first = true;
  const Table table = Fresh();
  storage_->before_call = [&](const std::string& method, const std::string& path) {
    if (method == "Put" && path.ends_with("commit") && std::exchange(is_first, false))
      std::ofstream(root_ / path) << "{}";
    return Status::OK();
  };
  EXPECT_GT(Must(table.Upsert(SimpleRows(R"([[1, "a", 1], [3, "c", 1]])"))).retries, 0);
  EXPECT_EQ(RowsOf(table), new_rows_);
}

TEST_P(CommitTest, OurCompletedFileIsNotTakenForAnothers) {
  const Table table = Fresh();
  storage_->repeats_put = [](const std::string& path) { return path.ends_with("commit"); };
  EXPECT_EQ(Must(table.Upsert(SimpleRows(R"([[1, "a", 1], [3, "c", 1]])"))).retries, 0);
  EXPECT_EQ(RowsOf(table), new_rows_);
  EXPECT_THAT(FaultsOf(table), IsEmpty());
}

TEST_P(CommitTest, EachDataFileHasItsMarkerFirst) {
  const Table table = Fresh();
  int checked = 0;
  storage_->before_call = [&](const std::string& method, const std::string& path) {
    if (method == "Create") checked += static_cast<int>(Files(path + ".marker.", true).size());
    return Status::OK();
  };
  Must(Change(table));
  EXPECT_EQ(checked, 2);
  EXPECT_THAT(Files(".marker.", /*in_hoodie=*/true), IsEmpty());
}

TEST_P(CommitTest, ReportsTheTimesThatTheTimelineHas) {
  const Table table = Fresh();
  const WriteResult result = Must(table.Upsert(SimpleRows(R"([[1, "a", 1]])")));
  const TimelineEntry last = Must(table.Timeline()).back();
  EXPECT_EQ(result.instant, last.instant);
  EXPECT_EQ(result.completion_time, last.completion_time);
}

TEST_P(CommitTest, NoticesAnIndexThatAppearsMidway) {
  const Table table = Fresh();
  const Status status = ChangeWhile(table, "Create", [&] {
    std::ofstream(root_ / ".hoodie/hoodie.properties", std::ios::app)
        << "hoodie.table.metadata.partitions=files,record_index\n";
  });
  EXPECT_TRUE(Fails(status, ErrorKind::kUnsupported, {"metadata table"}));
  EXPECT_EQ(RowsOf(table), old_rows_);
}

INSTANTIATE_TEST_SUITE_P(All, CommitTest,
                         ::testing::Combine(::testing::Values(TableType::kMergeOnRead,
                                                              TableType::kCopyOnWrite),
                                            ::testing::Values(6, 8)));

using DamageTest = TableTest;

TEST_F(DamageTest, ATornLogIsSkippedOnlyPastWhatWasCommitted) {
  const Table table = Open({.key = {"id"}});
  Must(table.Upsert(SimpleRows(R"([[1, "a", 0]])")));
  Must(table.Upsert(SimpleRows(R"([[1, "a", 1]])")));
  const fs::path log = Files(".log.")[0];
  const uintmax_t size = fs::file_size(log);
  std::ofstream(log, std::ios::app) << "#HUDI#torn";
  EXPECT_THAT(RowsOf(table), ElementsAre("1 a 1"));

  for (const uintmax_t cut : {size - 1, size / 2, uintmax_t{0}}) {
    fs::resize_file(log, cut);
    EXPECT_TRUE(Fails(table.Read().status(), ErrorKind::kCorrupt, {log.filename(), "damaged"}));
  }
}

TEST_F(DamageTest, ACutBaseFileIsNamed) {
  const Table table = Open({.key = {"id"}});
  Must(table.Upsert(SimpleRows(R"([[1, "a", 0]])")));
  const fs::path base = Files(".parquet")[0];
  fs::resize_file(base, 100);
  const auto reader = Must(table.Read());
  EXPECT_TRUE(Fails(reader->Next().status(), ErrorKind::kCorrupt, {base.filename()}));
  EXPECT_FALSE(reader->Next().ok()) << "the failure must stick";
}

}  // namespace
}  // namespace weir::test
