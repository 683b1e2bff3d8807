// Conditions on what the tables of tests/sql lack: types that only others write, and many rows.

#include "base/text.h"
#include "sql/prune/bounds.h"
#include "support.h"

namespace weir::test {
namespace {

sql::Predicate FilterFor(const BatchPtr& rows, const std::string& where) {
  return Must(sql::Predicate::Parse(where, *rows->schema(), arrow::default_memory_pool()));
}

std::vector<int64_t> RowsThatPass(const BatchPtr& rows, const std::string& where,
                                  arrow::MemoryPool* pool = arrow::default_memory_pool()) {
  const Picks picks =
      Must(FilterFor(rows, where).Select(*rows->schema(), rows->column_data(), 1 << 20, pool));
  std::vector<int64_t> passing;
  for (const Pick& range : picks.ranges()) {
    for (uint32_t i = 0; i < range.count; ++i) passing.push_back(range.row + i);
  }
  return passing;
}

// Row i has i in the column n, but for every seventh, which has null.
BatchPtr CountingRows(int count) {
  std::vector<std::string> rows(count);
  for (int i = 0; i < count; ++i) rows[i] = i % 7 == 6 ? "[null]" : Concat("[", i, "]");
  return BatchOf({arrow::field("n", arrow::int32())}, "[" + Join(rows, ",") + "]");
}

TEST(PredicateTest, TypesOfOtherWritersAreComparedAsTheyAreStored) {
  const BatchPtr rows = BatchOf(
      {arrow::field("ms", arrow::timestamp(arrow::TimeUnit::MILLI)),
       arrow::field("fixed", arrow::fixed_size_binary(2)),
       arrow::field("clock", arrow::time32(arrow::TimeUnit::MILLI)),
       arrow::field("fine", arrow::time64(arrow::TimeUnit::MICRO))},
      R"([[1000, "ab", 1000, 1000001], [1001, "b0", 2000, 2000000], [null, null, null, 0]])");
  for (const auto& [where, row] : std::map<std::string, int>{
           {"ms < '1970-01-01 00:00:01.0005'", 0},
           {"ms IN ('1970-01-01 00:00:01.0005', TIMESTAMP '1970-01-01 00:00:01.001')", 1},
           {"ms IS NULL", 2},
           {"ms = ms AND NOT fixed < fixed AND fixed < 'b'", 0},
           {"fixed IN (X'6162', 'b')", 0},
           {"fixed > 'b'", 1},
           {"clock = '00:00:02'", 1}}) {
    EXPECT_THAT(RowsThatPass(rows, where), ElementsAre(row)) << where;
    EXPECT_FALSE(FilterFor(rows, where).may_fail()) << where << " converts its column";
  }
  EXPECT_THAT(RowsThatPass(rows, "clock < fine"), ElementsAre(0));
  const sql::KnownBounds known = {{"ms", {false, {{Int128{1000}, Int128{1001}}}}}};
  EXPECT_TRUE(MayHold(FilterFor(rows, "ms > '1970-01-01 00:00:01.0005'"), known));
  EXPECT_FALSE(MayHold(FilterFor(rows, "ms > '1970-01-01 00:00:01.001'"), known));
}

TEST(PredicateTest, ColumnsThatDifferOnlyInCaseAreToldApart) {
  const BatchPtr rows = BatchOf(
      {arrow::field("ab", arrow::int32()), arrow::field("AB", arrow::int32())}, "[[1, 2], [2, 1]]");
  EXPECT_THAT(RowsThatPass(rows, "AB = 1"), ElementsAre(1));
  EXPECT_THROW(FilterFor(rows, "Ab = 1"), std::runtime_error);
}

TEST(PredicateTest, RowsMayStartAndEndAnywhereInAWord) {
  const BatchPtr all = CountingRows(300);
  for (const int first : {0, 1, 63, 67}) {
    for (const int count : {1, 63, 64, 65, 200}) {
      std::vector<int64_t> expected;
      for (int n = first; n < first + count; ++n) {
        if (n % 7 != 6 && n != 64 && n != 70 && (n < 100 || n % 2 == 0))
          expected.push_back(n - first);
      }
      EXPECT_EQ(RowsThatPass(all->Slice(first, count),
                             "NOT (n IN (64, 70) OR n IS NULL) AND (n < 100 OR n % 2 = 0)"),
                expected);
    }
  }
}

TEST(PredicateTest, AListMayBeAsLongAsTheSql) {
  std::string list = "n IN (1";
  for (int n = 3; list.size() < 1'000'000; ++n) list += Concat(",", n % 2 == 0 ? 4 : n);
  EXPECT_THAT(RowsThatPass(CountingRows(6), list + ")"), ElementsAre(1, 3, 4, 5));
  std::string chain = "n = 2";
  for (int n = 5; n < 5000; ++n) chain += Concat(" OR n = ", n);
  EXPECT_THAT(RowsThatPass(CountingRows(6), chain), ElementsAre(2, 5));
}

TEST(PredicateTest, LargeValuesAreMadeAFewAtATime) {
  arrow::ProxyMemoryPool pool(arrow::default_memory_pool());
  const std::string where = Concat("'", std::string(20'000, 'x'), "' || n LIKE 'x%'");
  EXPECT_EQ(RowsThatPass(CountingRows(2100), where, &pool).size(), 1800);
  EXPECT_LT(pool.max_memory(), 8 << 20) << "all of them take 36 MB";
}

}  // namespace
}  // namespace weir::test
