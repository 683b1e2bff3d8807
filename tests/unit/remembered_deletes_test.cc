// What remembering deletes costs, and how it holds beside other writers.

#include "support.h"

namespace weir::test {
namespace {

using RememberedDeletesTest = TableTest;

TableOptions OrderedByV() {
  return {.key = {"id"},
          .ordering_by = {"v"},
          .partition_by = {"part"},
          .table_type = TableType::kCopyOnWrite};
}

bool HoldsDeletes(const std::string& path) { return path.starts_with(".hoodie/weir/deletes"); }

TEST_F(RememberedDeletesTest, UpdatesAndNewerRowsReadNoneOfThem) {
  const Table table = Open(OrderedByV());
  Must(table.Upsert(SimpleRows(R"([[1, "a", 5], [2, "a", 5]])")));
  Must(table.Delete(SimpleRows(R"([[1, "a", 9]])")));
  storage_->Forget();
  Must(table.Upsert(SimpleRows(R"([[2, "a", 6], [3, "a", 9], [4, "b", 10]])")));
  EXPECT_EQ(std::ranges::count_if(storage_->Paths("Open"), HoldsDeletes), 0);
  EXPECT_EQ(Must(table.Upsert(SimpleRows(R"([[1, "a", 6]])"))).inserted, 0);
  EXPECT_EQ(std::ranges::count_if(storage_->Paths("Open"), HoldsDeletes), 1);
}

TEST_F(RememberedDeletesTest, ARowLosesToADeleteThatCommitsWhileItIsWritten) {
  const Table table = Open(OrderedByV());
  Must(table.Upsert(SimpleRows(R"([[1, "a", 5]])")));
  Meanwhile([&] { Must(Must(Table::Open(root_)).Delete(SimpleRows(R"([[7, "b", 9]])"))); });
  EXPECT_EQ(Must(table.Upsert(SimpleRows(R"([[7, "b", 6], [8, "b", 6]])"))).retries, 1);
  EXPECT_THAT(RowsOf(table), ElementsAre("1 a 5", "8 b 6"));
}

TEST_F(RememberedDeletesTest, ADeleteFindsARowThatCommitsWhileItIsWritten) {
  const Table table = Open(OrderedByV());
  Must(table.Upsert(SimpleRows(R"([[1, "a", 5]])")));
  Meanwhile([&] { Must(Must(Table::Open(root_)).Upsert(SimpleRows(R"([[7, "b", 6]])"))); });
  EXPECT_EQ(Must(table.Delete(SimpleRows(R"([[7, "b", 9]])"))).deleted, 1);
  EXPECT_THAT(RowsOf(table), ElementsAre("1 a 5"));
}

TEST_F(RememberedDeletesTest, RivalsKeepEachOthersDeletesWithoutAConflict) {
  const Table table = Open(OrderedByV());
  Must(table.Upsert(SimpleRows(R"([[1, "a", 5]])")));
  Must(table.Delete(SimpleRows(R"([[2, "b", 9]])")));
  Meanwhile([&] { Must(Must(Table::Open(root_)).Delete(SimpleRows(R"([[3, "b", 9]])"))); });
  EXPECT_EQ(Must(table.Delete(SimpleRows(R"([[4, "b", 9]])"))).retries, 0);
  Meanwhile([&] { Must(Must(Table::Open(root_)).Delete(SimpleRows(R"([[5, "b", 9]])"))); });
  EXPECT_EQ(Must(table.Upsert(SimpleRows(R"([[6, "c", 1]])"))).retries, 0);
  Must(table.Upsert(SimpleRows(R"([[2, "b", 6], [3, "b", 6], [4, "b", 6], [5, "b", 6]])")));
  EXPECT_THAT(RowsOf(table), ElementsAre("1 a 5", "6 c 1"));
}

TEST_F(RememberedDeletesTest, AWriteThatFailsLeavesNoneBehind) {
  const Table table = Open(OrderedByV());
  Must(table.Upsert(SimpleRows(R"([[1, "a", 5]])")));
  storage_->before_call = [](const std::string& method, const std::string& path) {
    return method == "Put" && path.ends_with(".commit") ? Status::IOError("full") : Status::OK();
  };
  EXPECT_FALSE(table.Delete(SimpleRows(R"([[2, "a", 9]])")).ok());
  storage_->before_call = nullptr;
  EXPECT_THAT(Files(".run", /*in_hoodie=*/true), IsEmpty());
  EXPECT_EQ(Must(table.Upsert(SimpleRows(R"([[2, "a", 6]])"))).inserted, 1);
}

}  // namespace
}  // namespace weir::test
