// The public API, and what it makes of Arrow's many types.

#include <arrow/compute/cast.h>

#include <fstream>

#include "schema/table_schema.h"
#include "state/settings.h"
#include "support.h"

namespace weir::test {
namespace {

using TypePtr = std::shared_ptr<arrow::DataType>;

// Rows with the ids 0, 1, ... and the given values.
Input Values(const std::shared_ptr<arrow::Array>& values) {
  arrow::Int32Builder ids;
  for (int i = 0; i < values->length(); ++i) Must(ids.Append(i));
  return InputOf(
      {arrow::RecordBatch::Make(arrow::schema({{"id", arrow::int32()}, {"v", values->type()}}),
                                values->length(), {Must(ids.Finish()), values})});
}

Input Values(const TypePtr& type, std::string_view json) { return Values(ArrayOf(type, json)); }

TEST_F(TableTest, AKeyIsTheSameInEveryStringEncoding) {
  const Table table = Open({.key = {"v"}});
  const auto plain = ArrayOf(arrow::utf8(), R"(["a"])");
  for (const TypePtr& type : {arrow::utf8(), arrow::large_utf8(), arrow::utf8_view()}) {
    const auto keys = Must(arrow::compute::Cast(*plain, type));
    Must(table.Upsert(Values(keys)));
    Must(table.Upsert(
        Values(Must(arrow::DictionaryArray::FromArrays(ArrayOf(arrow::uint8(), "[0]"), keys)))));
  }
  EXPECT_THAT(RowsOf(table), ElementsAre("0 a"));
}

TEST_F(TableTest, ANewTableTakesTheNearestHudiType) {
  const auto micros = arrow::timestamp(arrow::TimeUnit::MICRO, "UTC");
  const std::vector<std::tuple<TypePtr, std::string, TypePtr, std::string>> cases = {
      {arrow::int8(), "[-128]", arrow::int32(), "[-128]"},
      {arrow::uint32(), "[4294967295]", arrow::int64(), "[4294967295]"},
      {arrow::uint64(), "[18446744073709551615]", arrow::decimal128(20, 0),
       R"(["18446744073709551615"])"},
      {arrow::float16(), "[1.5]", arrow::float32(), "[1.5]"},
      {arrow::decimal256(7, 2), R"(["1.25"])", arrow::decimal128(7, 2), R"(["1.25"])"},
      {arrow::date64(), "[86400000]", arrow::date32(), "[1]"},
      {arrow::timestamp(arrow::TimeUnit::NANO), "[5000]", micros, "[5]"},
      {arrow::timestamp(arrow::TimeUnit::SECOND, "Asia/Tokyo"), "[1]", micros, "[1000000]"},
      {arrow::fixed_size_binary(2), R"(["ab"])", arrow::binary(), R"(["ab"])"},
      {arrow::large_list(arrow::int16()), "[[1], null]", arrow::list(arrow::int32()),
       "[[1], null]"},
      {arrow::list_view(arrow::int16()), "[[1], []]", arrow::list(arrow::int32()), "[[1], []]"},
      {arrow::fixed_size_list(arrow::float32(), 2), "[null, [1, 2]]", arrow::list(arrow::float32()),
       "[null, [1, 2]]"}};
  for (const auto& [type, json, stored_type, stored_json] : cases) {
    SCOPED_TRACE(type->ToString());
    std::filesystem::remove_all(root_);
    const Table table = Open({.key = {"id"}});
    for (int write = 0; write < 2; ++write) {  // To a base file, then to a log.
      Must(table.Upsert(Values(type, json)));
      const auto rows = Must(Must(table.Read())->ToTable());
      EXPECT_TRUE(rows->column(1)->Equals(arrow::ChunkedArray(ArrayOf(stored_type, stored_json))));
    }
  }
}

TEST_F(TableTest, ValuesThatWouldChangeAreRefusedWithTheirRow) {
  const auto cents = arrow::decimal128(13, 2);
  const auto too_wide = ArrayOf(arrow::decimal128(14, 2), R"(["1.00", "123456789012.34"])");
  const std::vector<std::pair<TypePtr, std::shared_ptr<arrow::Array>>> cases = {
      {cents, too_wide},
      {cents, Must(too_wide->View(cents))},
      {cents, ArrayOf(arrow::decimal128(5, 3), R"(["1.000", "1.001"])")},
      {cents, ArrayOf(arrow::int64(), "[1, 100000000000]")},
      {arrow::int64(), ArrayOf(arrow::uint64(), "[1, 18446744073709551615]")},
      {arrow::float64(), ArrayOf(arrow::int64(), "[1, 9007199254740993]")},
      {arrow::timestamp(arrow::TimeUnit::MICRO),
       ArrayOf(arrow::timestamp(arrow::TimeUnit::NANO), "[1000, 1001]")},
      {arrow::utf8(), Must(ArrayOf(arrow::binary(), "[\"ok\", \"\xFF\"]")->View(arrow::utf8()))},
      {arrow::list(cents),
       ArrayOf(arrow::list(too_wide->type()), R"([["1.00", "2.00"], ["123456789012.34"]])")}};
  for (const auto& [column_type, values] : cases) {
    SCOPED_TRACE(values->ToString());
    std::filesystem::remove_all(root_);
    const Table table = Open({.key = {"id"}});
    Must(table.Upsert(Values(column_type, "[null]")));
    const auto before = Files("", /*in_hoodie=*/true);
    EXPECT_TRUE(Fails(table.Upsert(Values(values)).status(), ErrorKind::kInvalidInput,
                      {"row 2", "column v"}));
    EXPECT_EQ(Files("", /*in_hoodie=*/true), before);
    Must(table.Upsert(Values(values->Slice(0, 1))));
  }
}

TEST_F(TableTest, TypesThatHudiLacksAreRefused) {
  TypePtr deep = arrow::int32();
  for (int level = 0; level < 32; ++level) deep = arrow::list(deep);
  for (const TypePtr& type : {arrow::time64(arrow::TimeUnit::MICRO), arrow::decimal256(40, 0),
                              arrow::map(arrow::int32(), arrow::int32()), arrow::list(deep)}) {
    EXPECT_TRUE(Fails(Open({.key = {"id"}}).Upsert(Values(type, "[null]")).status(),
                      ErrorKind::kInvalidInput, {"column 'v'"}));
  }
  EXPECT_FALSE(std::filesystem::exists(root_));
  for (int write = 0; write < 2; ++write)
    Must(Open({.key = {"id"}}).Upsert(Values(deep, "[[[]]]")));
  EXPECT_EQ(RowsOf(Open()).size(), 1U);
}

TEST_F(TableTest, ColumnsThatHudiMishandlesInARoleAreRefused) {
  const auto refuses = [&](const TableOptions& options, const TypePtr& type, const char* role) {
    return Fails(Open(options).Upsert(Values(type, "[null]")).status(), ErrorKind::kInvalidInput,
                 {role, "cannot have the type"});
  };
  EXPECT_TRUE(refuses({.key = {"v"}}, arrow::float32(), "key column v"));
  for (const TypePtr& type : {arrow::timestamp(arrow::TimeUnit::MICRO), arrow::binary()}) {
    EXPECT_TRUE(refuses({.key = {"id"}, .partition_by = {"v"}}, type, "partition column v"));
  }
  for (const TypePtr& type : {arrow::decimal128(30, 16), arrow::list(arrow::int32())}) {
    EXPECT_TRUE(refuses({.key = {"id"}, .ordering_by = {"v"}}, type, "ordering column v"));
  }
}

TEST_F(TableTest, KeepsToTheAvroTypesOfAnotherWritersTable) {
  Must(state::CreateConfig(AssumedLock(), *storage_,
                           {.name = "t", .key = {"id"}, .create_schema = R"(
      {"type": "record", "name": "r", "fields": [{"name": "id", "type": "int"},
       {"name": "v", "type": ["null", {"type": "record", "name": "v", "fields": [
          {"name": "e", "type": {"type": "enum", "name": "e", "symbols": ["A", "B"]}},
          {"name": "f", "type": {"type": "fixed", "name": "f", "size": 2}},
          {"name": "t", "type": {"type": "long", "logicalType": "time-micros"}},
          {"name": "l", "type": {"type": "long", "logicalType": "local-timestamp-millis"}}]}]}]})"},
                           {}));
  const auto type = arrow::struct_({{"e", arrow::utf8()},
                                    {"f", arrow::fixed_size_binary(2)},
                                    {"t", arrow::time64(arrow::TimeUnit::MICRO)},
                                    {"l", arrow::timestamp(arrow::TimeUnit::MILLI)}});
  const Table table = Open();
  for (const char* json : {R"([["B", "xy", 1, 2], null])", R"([null, ["A", "zz", 3, 4]])"}) {
    Must(table.Upsert(Values(type, json)));
    const auto stored = Must(Must(table.Read())->Next())->column(1);
    EXPECT_TRUE(Must(arrow::compute::Cast(*stored, type))->Equals(ArrayOf(type, json)));
  }
  EXPECT_TRUE(Fails(table.Upsert(Values(type, R"([["C", "xy", 1, 2]])")).status(),
                    ErrorKind::kInvalidInput, {"row 1", "not one of A, B"}));
  EXPECT_TRUE(Fails(table.Upsert(Values(type, R"([null, ["A", null, 1, 2]])")).status(),
                    ErrorKind::kInvalidInput, {"row 2", "null in f"}));
}

TEST_F(TableTest, KeyOrderingAndPartitionMayBeNested) {
  const auto type =
      arrow::struct_({{"k", arrow::utf8()}, {"ts", arrow::int64()}, {"p", arrow::utf8()}});
  const Table table = Open({.key = {"v.k"}, .ordering_by = {"v.ts"}, .partition_by = {"v.p"}});
  Must(table.Upsert(Values(type, R"([["a", 5, "x"], ["b", 5, "x"], ["c", 5, "x"]])")));
  Must(table.Upsert(Values(type, R"([["b", 6, "x"], ["a", 4, "x"]])")));
  Must(table.Delete(Values(type, R"([["c", null, "x"]])")));
  EXPECT_THAT(
      RowsOf(table, {.columns = {schema::kRecordKeyColumn, "_hoodie_partition_path", "id"}}),
      ElementsAre("a v.p=x 0", "b v.p=x 0"));
}

TEST_F(TableTest, ADeleteWithoutOrderingHoldsWhateverFollowsItInTheInput) {
  const auto rows = [](std::string_view json) {
    return InputOf({BatchOf({arrow::field("id", arrow::utf8()), arrow::field("ts", arrow::int64()),
                             arrow::field(schema::kIsDeletedColumn, arrow::boolean())},
                            json)});
  };
  for (const TableType type : {TableType::kMergeOnRead, TableType::kCopyOnWrite}) {
    std::filesystem::remove_all(root_);
    const Table table = Open({.key = {"id"}, .ordering_by = {"ts"}, .table_type = type});
    Must(table.Upsert(rows(R"([["a", 5, false], ["b", 5, false], ["c", 5, false]])")));
    Must(
        table.Upsert(rows(R"([["a", null, true], ["a", 1, true], ["b", null, true], ["b", 1, false],
                               ["c", null, true], ["c", 6, false]])")));
    EXPECT_THAT(RowsOf(table, {.columns = {"id", "ts"}}), ElementsAre("b 1", "c 6"));
  }
}

TEST_F(TableTest, BatchesMayHaveDictionariesThatCannotBeJoined) {
  const auto batch = [](int id, std::string_view words) {
    const auto values = Must(arrow::DictionaryArray::FromArrays(ArrayOf(arrow::int8(), "[0]"),
                                                                ArrayOf(arrow::utf8(), words)));
    return Must(BatchOf({arrow::field("id", arrow::int32())}, "[[" + std::to_string(id) + "]]")
                    ->AddColumn(1, "v", values));
  };
  const Table table = Open({.key = {"id"}});
  Must(table.Upsert(
      InputOf({batch(1, R"(["a", null])"), batch(2, R"(["b", null])"), batch(1, R"(["c"])")})));
  EXPECT_THAT(RowsOf(table), ElementsAre("1 c", "2 b"));
}

TEST_F(TableTest, CommitTimeOrderingIgnoresTheOrderingColumn) {
  for (const bool by_commit : {true, false}) {
    std::filesystem::remove_all(root_);
    const char* mode = by_commit ? "COMMIT_TIME_ORDERING" : "EVENT_TIME_ORDERING";
    const Table table = Open({.key = {"id"},
                              .ordering_by = {"v"},
                              .settings = {{"hoodie.write.record.merge.mode", mode}}});
    for (const char* json : {"[5]", "[4]", "[3]"}) Must(table.Upsert(Values(arrow::int32(), json)));
    EXPECT_THAT(RowsOf(table), ElementsAre(by_commit ? "0 3" : "0 5"));
  }
}

TEST_F(TableTest, CarriedOverRowsKeepTheirCommitTime) {
  const Table table = Open({.key = {"id"}, .table_type = TableType::kCopyOnWrite});
  const WriteResult first = Must(table.Upsert(Values(arrow::int32(), "[1, 1]")));
  const WriteResult second = Must(table.Upsert(Values(arrow::int32(), "[2]")));
  EXPECT_GT(second.instant, first.completion_time);
  EXPECT_THAT(RowsOf(table, {.columns = {"id", schema::kCommitTimeColumn}}),
              ElementsAre("0 " + second.instant, "1 " + first.instant));
}

TEST_F(TableTest, AReaderKeepsItsSnapshotAndOutlivesTheTable) {
  Must(Open({.key = {"id"}}).Upsert(Values(arrow::int32(), "[1, 1, 1]")));
  const auto reader = Must(Open().Read({.columns = {"v"}, .limit = 2}));
  Must(Open().Upsert(Values(arrow::int32(), "[2, 2, 2]")));
  EXPECT_TRUE(Must(reader->ToTable())
                  ->column(0)
                  ->Equals(arrow::ChunkedArray(ArrayOf(arrow::int32(), "[1, 1]"))));
}

TEST_F(TableTest, AnInputThatFailsOrIsUsedTwiceCommitsNothing) {
  const BatchPtr batch = BatchOf({arrow::field("id", arrow::int32())}, "[[1]]");
  auto batches = arrow::MakeFunctionIterator([batch, calls = 0]() mutable -> Result<BatchPtr> {
    if (++calls == 3) return Status::IOError("the producer died");
    return BatchPtr(batch);
  });
  const Input input = Input::FromReader(
      Must(arrow::RecordBatchReader::MakeFromIterator(std::move(batches), batch->schema())));
  const Table table = Open({.key = {"id"}});
  EXPECT_TRUE(Fails(table.Upsert(input).status(), ErrorKind::kInvalidInput, {"the producer died"}));
  EXPECT_TRUE(Fails(table.Upsert(input).status(), ErrorKind::kInvalidInput, {"only once"}));
  EXPECT_TRUE(Fails(table.Info().status(), ErrorKind::kNotFound, {root_}));
}

TEST_F(TableTest, BatchesOfAnySizeKeepTheirOrderAndRowNumbers) {
  constexpr int kRows = 700'000;
  arrow::Int32Builder keys;
  for (int i = 0; i < kRows; ++i) Must(keys.Append(i % 3));
  Must(keys.AppendNull());
  const auto with_null = Must(keys.Finish());
  const Table table = Open({.key = {"v"}, .threads = 4});
  EXPECT_TRUE(
      Fails(table.Upsert(Values(with_null)).status(), ErrorKind::kInvalidInput, {"row 700001"}));
  EXPECT_EQ(Must(table.Upsert(Values(with_null->Slice(0, kRows)))).input_rows, kRows);
  EXPECT_THAT(RowsOf(table), ElementsAre("699997 1", "699998 2", "699999 0"));
}

}  // namespace
}  // namespace weir::test
