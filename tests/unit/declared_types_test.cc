// Declared types for a reader. tests/cli has the conversions one by one.

#include "support.h"

namespace weir::test {
namespace {

using DeclaredTypesTest = TableTest;

TEST_F(DeclaredTypesTest, AReaderIsConvertedAndItsRowsAreCountedAcrossBatches) {
  const auto rows = [](std::string_view last) {
    const arrow::FieldVector fields = {arrow::field("id", arrow::int64()),
                                       arrow::field("n", arrow::float64())};
    return Input::FromReader(Must(arrow::RecordBatchReader::Make(
                                 {BatchOf(fields, "[[1, 7], [2, NaN]]"), BatchOf(fields, last)})),
                             "n int");
  };
  const Table table = Open({.key = {"id"}});
  EXPECT_TRUE(Fails(table.Upsert(rows("[[3, 1], [4, 0.5]]")).status(), ErrorKind::kInvalidInput,
                    {"row 4", "column n", "'0.5'"}));
  Must(table.Upsert(rows("[[3, 1]]")));
  EXPECT_THAT(RowsOf(table), ElementsAre("1 7", "2 null", "3 1"));
  EXPECT_TRUE(Must(table.Read())->schema()->field(1)->type()->Equals(arrow::int32()));
}

}  // namespace
}  // namespace weir::test
