// Writes that change the columns, some of the columns, or a row's partition.

#include "base/text.h"
#include "support.h"

namespace weir::test {
namespace {

using arrow::field;
using arrow::float32;
using arrow::float64;
using arrow::int32;
using arrow::int64;
using arrow::utf8;

Input Rows(const arrow::FieldVector& fields, std::string_view json) {
  return InputOf({BatchOf(fields, json)});
}

class ShapeTest : public TableTest,
                  public ::testing::WithParamInterface<std::tuple<TableType, bool>> {
 protected:
  Table Create(TableOptions options = {}) {
    if (std::get<bool>(GetParam()))
      budget_.Override({.pressure = Pressure::kHigh, .task_bytes = 16 * kKiB});
    options.key = {"id"};
    options.table_type = std::get<TableType>(GetParam());
    return Open(options);
  }

  static void ExpectRows(const Table& table, const std::vector<std::string>& rows) {
    EXPECT_EQ(RowsOf(table), rows);
    Must(table.Compact());
    EXPECT_EQ(RowsOf(table), rows);
    EXPECT_THAT(FaultsOf(table), IsEmpty());
  }

  static std::string ColumnsOf(const Table& table) {
    return arrow::StructType(Must(table.Info()).schema->fields()).ToString();
  }

  const std::shared_ptr<arrow::Field> id_ = field("id", int32());
};

TEST_P(ShapeTest, AMissingColumnIsNullOnlyInTheNewRows) {
  const Table table = Create();
  Must(table.Upsert(
      Rows({id_, field("a", int32()), field("b", utf8())}, R"([[1, 1, "x"], [3, 3, "z"]])")));
  Must(table.Upsert(
      Rows({field("c", utf8()), field("a", int64()), id_}, R"([["new", 1099511627776, 3]])"),
      {.missing_columns = MissingColumns::kNull}));
  EXPECT_EQ(ColumnsOf(table), "struct<id: int32, a: int64, b: string, c: string>");
  ExpectRows(table, {"1 1 x null", "3 1099511627776 null new"});
}

TEST_P(ShapeTest, AColumnIsPromotedToAnotherKindOnlyForAValueThatNeedsIt) {
  const Table table = Create();
  Must(table.Upsert(Rows({id_, field("n", int64()), field("f", float32()), field("s", utf8())},
                         R"([[1, 7, 0.5, "x"]])")));
  const arrow::FieldVector wider = {field("id", int64()), field("n", float64()),
                                    field("f", float64()), field("s", arrow::binary())};
  Must(table.Upsert(Rows(wider, R"([[2, 8, 0.25, "y"]])")));
  EXPECT_EQ(ColumnsOf(table), "struct<id: int64, n: int64, f: double, s: string>");
  Must(table.Upsert(Rows(wider, "[[2, 8.5, 0.25, \"\xFF\"]]")));
  EXPECT_EQ(ColumnsOf(table), "struct<id: int64, n: double, f: double, s: binary>");
  ExpectRows(table, {"1 7 0.5 x", "2 8.5 0.25 \xFF"});
}

TEST_P(ShapeTest, NoPromotionRoundsAValue) {
  const auto of = [&](const std::shared_ptr<arrow::DataType>& type) -> arrow::FieldVector {
    return {id_, field("n", type), field("l", arrow::list(type))};
  };
  const Table table = Create();
  Must(table.Upsert(Rows(of(int64()), "[[1, 0, [0]]]")));
  const auto large = BatchOf(of(int64()), "[[1, 9007199254740993, [9007199254740993]]]");
  Meanwhile([&] { Must(Must(Table::Open(root_)).Upsert(InputOf({large}), kNoServices)); });
  for (const auto& [json, column] :
       {std::pair("[[2, 0.5, [1]]]", "column n"), std::pair("[[2, 1, [0.5]]]", "column l")}) {
    EXPECT_TRUE(Fails(table.Upsert(Rows(of(float64()), json)).status(), ErrorKind::kInvalidInput,
                      {column, "9007199254740993"}));
  }
  Must(table.DeleteWhere("n > 0"));
  EXPECT_THAT(RowsOf(table), IsEmpty());
  Must(table.Upsert(Rows(of(float64()), "[[2, 0.5, [0.5]]]")));
  EXPECT_THAT(RowsOf(table, {.columns = {"n"}}), ElementsAre("0.5"));
}

TEST_P(ShapeTest, NestedTypesChangeTheSameWay) {
  const auto nested = [&](const arrow::FieldVector& inner) -> arrow::FieldVector {
    return {id_, field("s", arrow::struct_(inner)), field("l", arrow::list(arrow::struct_(inner))),
            field("m", arrow::map(utf8(), inner[0]->type()))};
  };
  const Table table = Create();
  Must(table.Upsert(Rows(nested({field("a", int32()), field("b", utf8())}),
                         R"([[1, [1, "x"], [[1, "x"]], [["k", 1]]], [2, null, null, null]])")));
  Must(table.Upsert(Rows(nested({field("a", int64()), field("c", utf8())}),
                         R"([[2, [9999999999, "y"], [[2, "y"]], [["k", 9999999999]]]])")));
  EXPECT_EQ(ColumnsOf(table),
            "struct<id: int32, s: struct<a: int64, b: string, c: string>, "
            "l: list<element: struct<a: int64, b: string, c: string>>, m: map<string, int64>>");
  Must(table.Compact());
  EXPECT_THAT(RowsOf(table, {.columns = {"id"}, .where = "s.a = 1 AND s.b = 'x' AND s.c IS NULL"}),
              ElementsAre("1"));
  EXPECT_THAT(RowsOf(table, {.columns = {"id"}, .where = "s.a = 9999999999 AND s.c = 'y'"}),
              ElementsAre("2"));
}

TEST_P(ShapeTest, RowsThatCameBeforeAChangeInTheSameInputKeepTheirOrder) {
  const Table table = Create();
  Must(table.Upsert(Rows({id_, field("n", int64())}, "[[0, 0]]")));
  arrow::RecordBatchVector batches;
  for (int batch = 0; batch < 40; ++batch) {
    std::vector<std::string> rows;
    rows.reserve(50);
    for (int id = batch; id < batch + 50; ++id)
      rows.push_back(Concat("[", id, ",", batch, batch == 30 ? ".5]" : "]"));
    batches.push_back(BatchOf({id_, field("n", float64())}, "[" + Join(rows, ",") + "]"));
  }
  Must(table.Upsert(InputOf(batches)));
  std::vector<std::string> expected;
  expected.reserve(89);
  for (int id = 0; id < 89; ++id)
    expected.push_back(Concat(id, " ", std::min(id, 39), id == 30 ? ".5" : ""));
  std::ranges::sort(expected);
  ExpectRows(table, expected);
}

TEST_P(ShapeTest, AnyOtherChangeIsRefusedByNameBeforeAWrite) {
  const Table table = Create({.ordering_by = {"ts"}, .partition_by = {"part"}});
  const auto ts = field("ts", int32());
  const auto part = field("part", utf8());
  Must(table.Upsert(Rows({id_, ts, part, field("n", int64())}, R"([[1, 1, "a", 1]])")));
  const auto files = Files("", /*in_hoodie=*/true);
  const std::vector<std::tuple<arrow::FieldVector, std::string, std::string>> cases = {
      {{id_, ts, part, field("n", utf8())}, R"([[1, 2, "a", "x"]])", "column n"},
      {{id_, ts, part, field("n", arrow::decimal128(5, 1))}, R"([[1, 2, "a", "1.5"]])", "column n"},
      {{id_, ts, part, field("n", int64()), field("N", int64())},
       R"([[1, 2, "a", 1, 1]])",
       "twice"},
      {{id_, ts, part, field("a b", int64()), field("a-b", int64())},
       R"([[1, 2, "a", 1, 1]])",
       "a_b"},
      {{id_, field("ts", int64()), part}, R"([[1, 9999999999, "a"]])", "column ts"},
      {{field("id", float64()), ts, part}, R"([[1.5, 2, "a"]])", "column id"},
      {{id_, ts}, "[[1, 2]]", "partition column"},
      {{id_, part}, R"([[1, "a"]])", "ordering column ts"}};
  for (const auto& [fields, json, named] : cases) {
    EXPECT_TRUE(
        Fails(table.Upsert(Rows(fields, json)).status(), ErrorKind::kInvalidInput, {named}));
  }
  EXPECT_EQ(Files("", /*in_hoodie=*/true), files);
}

TEST_P(ShapeTest, OnlyTheNamedColumnsOfStoredRowsAreUpdated) {
  for (const bool has_buckets : {false, true}) {
    std::filesystem::remove_all(root_);
    const Table table =
        Create({.ordering_by = {"ts"}, .buckets = has_buckets ? std::optional(2) : std::nullopt});
    const arrow::FieldVector all = {id_, field("ts", int64()), field("a", utf8()),
                                    field("b", utf8())};
    Must(table.Upsert(Rows(
        all,
        R"([[1, 5, "a1", "b1"], [2, 5, "a2", "b2"], [3, 5, "a3", "b3"], [4, 5, "a4", "b4"]])")));
    Must(table.Upsert(Rows(all, R"([[1, 6, "a1", "newer"]])")));
    Must(table.DeleteWhere("id = 4"));
    const WriteResult result = Must(table.Upsert(
        Rows(
            all,
            R"([[1, 7, null, "no"], [2, 4, "late", "no"], [4, 7, "back", null], [5, 7, "a5", "b5"]])"),
        {.update_columns = {"a"}, .services = false}));
    EXPECT_EQ(std::pair(result.inserted, result.updated),
              std::pair(std::optional<int64_t>(2), std::optional<int64_t>(1)));
    // Without an ordering value a row keeps its own, and none is inserted.
    Must(table.Upsert(Rows({id_, field("c", utf8())}, R"([[3, "c3"], [6, "c6"]])"),
                      {.update_columns = {"c"}, .services = false}));
    ExpectRows(table, {"1 7 null newer null", "2 5 a2 b2 null", "3 5 a3 b3 c3",
                       "4 7 back null null", "5 7 a5 b5 null"});
    for (const char* bad : {"b", "id", "nothing"}) {
      EXPECT_TRUE(Fails(table.Upsert(Rows({id_}, "[[1]]"), {.update_columns = {bad}}).status(),
                        ErrorKind::kInvalidInput, {bad}));
    }
  }
}

TEST_P(ShapeTest, APartialUpdateThatCouldLoseAValueIsRefused) {
  const auto pair = arrow::struct_({field("x", int32()), field("y", int32())});
  const arrow::FieldVector fields = {id_, field("ts", int32()), field("s", pair),
                                     field("_hoodie_is_deleted", arrow::boolean())};
  const std::vector<std::tuple<TableOptions, std::string, std::string>> cases = {
      {{.partition_by = {"s.x"}}, "[[1, 2, [1, 2], false]]", "column s"},
      {{.ordering_by = {"s.x"}}, "[[1, 2, [2, 2], false]]", "ordered by s.x"},
      {{}, "[[1, 2, [1, 2], false], [1, 3, null, true]]", "row 2"},
      {{.ordering_by = {"ts"}}, "[[1, 0, [1, 2], false], [1, null, [1, 3], false]]", "row 2"}};
  for (const auto& [options, json, named] : cases) {
    std::filesystem::remove_all(root_);
    const Table table = Create(options);
    Must(table.Upsert(Rows(fields, "[[1, 1, [1, 1], false]]")));
    EXPECT_TRUE(Fails(table.Upsert(Rows(fields, json), {.update_columns = {"s"}}).status(),
                      ErrorKind::kInvalidInput, {named}));
  }
}

TEST_P(ShapeTest, ADeleteByConditionTakesOnlyTheCopiesThatMeetIt) {
  const Table table =
      Create({.ordering_by = {"v"}, .settings = {{"hoodie.parquet.small.file.limit", "0"}}});
  Must(table.Append(SimpleRows(R"([[1, "a", 1], [2, "a", 2]])")));
  InsertBlindly(table, SimpleRows(R"([[1, "a", 9]])"));
  EXPECT_EQ(Must(table.DeleteWhere("v = 1")).deleted, 1);
  EXPECT_THAT(RowsOf(table), ElementsAre("1 a 9", "2 a 2"));
}

TEST_P(ShapeTest, ADeleteThatAMoveLeftBehindStopsNoLaterMove) {
  for (const char* part : {"p1", "p3"}) {
    std::filesystem::remove_all(root_);
    const Table table =
        Create({.ordering_by = {"v"}, .partition_by = {"part"}, .global_key = true});
    Must(table.Upsert(SimpleRows(R"([[1, "p1", 1]])"), kNoServices));
    Must(table.Upsert(SimpleRows(R"([[1, "p2", 5]])"), kNoServices));
    Must(
        table.Overwrite(SimpleRows(R"([[1, "p2", 1]])"), OverwriteScope::kPartitions, kNoServices));
    Must(table.Upsert(SimpleRows(Concat("[[1, \"", part, "\", 2]]")), kNoServices));
    ExpectRows(table, {Concat("1 ", part, " 2")});
    Must(table.Upsert(SimpleRows(Concat("[[1, \"", part, "\", 3]]")), kNoServices));
    Must(table.Compact());
    ExpectRows(table, {Concat("1 ", part, " 3")});
  }
}

// An unordered delete of key 1, and then a row for it in p1.
Input DeleteAndRow(int v) {
  const arrow::FieldVector fields = {field("id", int32()), field("part", arrow::utf8()),
                                     field("v", int32()),
                                     field("_hoodie_is_deleted", arrow::boolean())};
  return InputOf(
      {BatchOf(fields, Concat(R"([[1, "p1", null, true], [1, "p1", )", v, ", false]]"))});
}

TEST_P(ShapeTest, AnUnorderedDeleteMeetsOnlyTheLiveRowOfAGlobalKey) {
  const Table table = Create({.ordering_by = {"v"}, .partition_by = {"part"}, .global_key = true});
  Must(table.Upsert(SimpleRows(R"([[1, "p1", 1]])"), kNoServices));
  Must(table.Upsert(SimpleRows(R"([[1, "p2", 5]])"), kNoServices));
  Must(table.Overwrite(SimpleRows(R"([[1, "p2", 1]])"), OverwriteScope::kPartitions, kNoServices));
  Must(table.Upsert(SimpleRows(R"([[1, "p1", 2]])"), kNoServices));
  Must(table.Upsert(DeleteAndRow(3), kNoServices));
  ExpectRows(table, {"1 p1 3"});

  Must(table.Delete(SimpleRows(R"([[1, "p1", 9]])"), kNoServices));
  Must(table.Upsert(DeleteAndRow(4), kNoServices));
  ExpectRows(table, {});
}

TEST_P(ShapeTest, ARowWithAGlobalKeyMoves) {
  const Table table = Create({.ordering_by = {"v"}, .partition_by = {"part"}, .global_key = true});
  Must(table.Upsert(SimpleRows(R"([[1, "p0", 0], [1, "p1", 1], [2, "p1", 1]])")));
  for (const char* json : {R"([[1, "p2", 2]])", R"([[1, "p1", 3]])", R"([[1, "p3", 4]])"}) {
    const WriteResult moved = Must(table.Upsert(SimpleRows(json), kNoServices));
    EXPECT_THAT((std::array{moved.inserted, moved.updated, moved.deleted}),
                ::testing::ElementsAre(0, 1, 0));
  }
  EXPECT_EQ(Must(table.Upsert(SimpleRows(R"([[1, "p2", 3]])"))).instant, "")
      << "an older row moves nothing";
  ExpectRows(table, {"1 p3 4", "2 p1 1"});
  EXPECT_TRUE(
      Fails(table.Overwrite(SimpleRows(R"([[2, "p3", 9]])"), OverwriteScope::kPartitions).status(),
            ErrorKind::kInvalidInput, {"part=p1"}));
  Must(table.Delete(SimpleRows(R"([[1, "elsewhere", 9]])")));
  ExpectRows(table, {"2 p1 1"});
}

// Values rise, so that no row is late.
TEST_P(ShapeTest, RandomMovesAndPartialUpdatesGiveTheModelsTable) {
  std::mt19937_64 random = SeededRandom();
  const Table table = Create({.ordering_by = {"ts"}, .partition_by = {"part"}, .global_key = true});
  const arrow::FieldVector fields = {id_,
                                     field("ts", int64()),
                                     field("part", int32()),
                                     field("a", int64()),
                                     field("b", int64()),
                                     field("_hoodie_is_deleted", arrow::boolean())};
  std::map<uint64_t, std::array<uint64_t, 4>> model;
  uint64_t clock = 0;
  for (int round = 0; round < (IsSoak() ? 200 : 20); ++round) {
    const bool is_partial = round > 0 && random() % 3 == 0;
    std::vector<std::string> rows;
    std::map<uint64_t, std::optional<std::array<uint64_t, 4>>> winners;
    for (uint64_t count = 1 + (random() % 200); count > 0; --count) {
      const uint64_t id = random() % 300;
      const std::array<uint64_t, 4> row = {++clock, random() % 4, random() % 100, random() % 100};
      const bool deletes = !is_partial && random() % 6 == 0;
      rows.push_back(Concat("[", id, ",", row[0], ",", row[1], ",", row[2], ",", row[3],
                            deletes ? ",true]" : ",false]"));
      winners[id] = deletes ? std::nullopt : std::optional(row);
    }
    for (auto& [id, row] : winners) {
      if (row && is_partial && model.contains(id))
        std::tie((*row)[1], (*row)[3]) = std::tie(model[id][1], model[id][3]);
      model.erase(id);
      if (row) model[id] = *row;
    }
    Must(table.Upsert(Rows(fields, "[" + Join(rows, ",") + "]"),
                      {.update_columns = is_partial ? std::vector<std::string>{"a"}
                                                    : std::vector<std::string>()}));
    std::vector<std::string> expected;
    expected.reserve(model.size());
    for (const auto& [id, row] : model)
      expected.push_back(Concat(id, " ", row[0], " ", row[1], " ", row[2], " ", row[3], " false"));
    std::ranges::sort(expected);
    ASSERT_EQ(RowsOf(table), expected) << "round " << round;
  }
}

TEST_P(ShapeTest, AnOverwriteReplacesItsScope) {
  for (const bool has_buckets : {false, true}) {
    std::filesystem::remove_all(root_);
    const Table table = Create(
        {.partition_by = {"part"}, .buckets = has_buckets ? std::optional(2) : std::nullopt});
    const std::string first =
        Must(table.Overwrite(SimpleRows(R"([[1, "a", 0], [2, "a", 0], [3, "b", 0]])"),
                             OverwriteScope::kTable))
            .instant;
    Must(table.Overwrite(SimpleRows(R"([[1, "a", 2]])"), OverwriteScope::kPartitions));
    Must(table.Upsert(SimpleRows(R"([[1, "a", 3]])")));
    EXPECT_EQ(Must(table.Overwrite(SimpleRows("[]"), OverwriteScope::kPartitions)).instant, "");
    ExpectRows(table, {"1 a 3", "3 b 0"});
    EXPECT_EQ(Must(table.Overwrite(SimpleRows("[]"), OverwriteScope::kTable)).file_groups_replaced,
              2);
    ExpectRows(table, {});
    EXPECT_THAT(RowsOf(table, {.as_of = first}), ElementsAre("1 a 0", "2 a 0", "3 b 0"));
  }
}

INSTANTIATE_TEST_SUITE_P(All, ShapeTest,
                         ::testing::Combine(::testing::Values(TableType::kMergeOnRead,
                                                              TableType::kCopyOnWrite),
                                            ::testing::Bool()));

}  // namespace
}  // namespace weir::test
