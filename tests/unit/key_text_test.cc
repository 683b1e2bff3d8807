#include "hudi/keys/partition_path.h"
#include "hudi/keys/record_key.h"
#include "hudi/keys/value_text.h"
#include "support.h"

namespace weir::test {
namespace {

std::vector<std::string> Spelled(const std::shared_ptr<arrow::DataType>& type,
                                 std::string_view json) {
  const auto values = ArrayOf(type, json);
  std::vector<std::string> texts(values->length());
  for (int64_t row = 0; row < values->length(); ++row) {
    AppendJavaText(*values->data(), row, texts[row]);
  }
  return texts;
}

BatchPtr Pairs(std::string_view json) {
  return BatchOf({arrow::field("a", arrow::utf8()), arrow::field("b", arrow::utf8())}, json);
}

TEST(KeyText, SpellsValuesAsJavaDoes) {
  EXPECT_THAT(
      Spelled(arrow::float64(), "[1, -0.0, 0.001, 0.00099, 9999999.5, 1e7, 1.25e100, NaN]"),
      ElementsAre("1.0", "-0.0", "0.001", "9.9E-4", "9999999.5", "1.0E7", "1.25E100", "NaN"));
  EXPECT_THAT(Spelled(arrow::decimal128(12, 8), R"(["1.50000000", "0.00000001", "0.00000000"])"),
              ElementsAre("1.50000000", "1E-8", "0E-8"));
  EXPECT_THAT(Spelled(arrow::date32(), "[-1, 19782, 2932897]"),
              ElementsAre("1969-12-31", "2024-02-29", "+10000-01-01"));
  // As java.time.LocalDate has them.
  EXPECT_THAT(Spelled(arrow::date32(), "[2932896, -719529, 2147483647, -2147483648]"),
              ElementsAre("9999-12-31", "-0001-12-31", "+5881580-07-11", "-5877641-06-23"));
}

TEST(KeyText, SpellsTimestampsOfAnyYear) {
  const auto values =
      ArrayOf(arrow::timestamp(arrow::TimeUnit::MILLI), "[0, -1, 1735689599120, 1009822464000000]");
  std::vector<std::string> texts(values->length());
  for (int64_t row = 0; row < values->length(); ++row) {
    hudi::AppendTimestampText({}, *values->data(), row, texts[row]);
  }
  // The last is 80 times 400 years after the first.
  EXPECT_THAT(texts, ElementsAre("1970-01-01 00:00:00.0", "1969-12-31 23:59:59.999",
                                 "2024-12-31 23:59:59.12", "33970-01-01 00:00:00.0"));
}

TEST(RecordKey, JoinsPartsAndRefusesThoseThatCouldCollide) {
  const hudi::TableConfig config{.key = {"a", "b"}, .named_key_parts = true};
  const auto make = [&](std::string_view json) {
    return hudi::MakeRecordKeys(config, *Pairs(json), arrow::default_memory_pool());
  };
  EXPECT_TRUE(arrow::MakeArray(Must(make(R"([["x,y", "10:11"], [null, "v"], ["v", ""]])")))
                  ->Equals(ArrayOf(arrow::utf8(),
                                   R"(["a:x,y,b:10:11", "a:__null__,b:v", "a:v,b:__empty__"])")));
  EXPECT_TRUE(Fails(make(R"([[null, ""]])").status(), ErrorKind::kInvalidInput, {"null or empty"}));
  // ("x,b:y", "z") and ("x", "y,b:z") would have one text.
  EXPECT_TRUE(Fails(make(R"([["x,b:y", "z"]])").status(), ErrorKind::kInvalidInput, {"column a"}));
  EXPECT_TRUE(
      Fails(make(R"([["x", "__null__"]])").status(), ErrorKind::kInvalidInput, {"column b"}));
}

TEST(RecordKey, FallsInHudisBucket) {
  EXPECT_EQ(hudi::BucketOfKey("1", {"id"}, 256), 80);
  EXPECT_EQ(hudi::BucketOfKey("id:1,name:Alice", {"id", "name"}, 256), 16);
  EXPECT_EQ(hudi::BucketOfKey("TXN-001", {"id"}, 256), 77);
  EXPECT_EQ(hudi::BucketOfKey("id:1", {"id"}, 256), 177);
  EXPECT_EQ(hudi::BucketOfKey("a,b:c", {"id"}, 256), 159);
  EXPECT_EQ(hudi::BucketOfKey("id:1,2", {"id"}, 256), 150);
}

TEST(PartitionPath, EscapesAsHiveDoes) {
  const hudi::RowPartitions partitions = Must(hudi::MakePartitionPaths(
      {.partition = {"a", "b"}}, *Pairs(R"([["a/b", "x=y é+}"], ["%", null], ["a/b", "x=y é+}"]])"),
      arrow::default_memory_pool()));
  EXPECT_THAT(partitions.paths,
              ElementsAre("a=a%2Fb/b=x%3Dy é+}", "a=%25/b=__HIVE_DEFAULT_PARTITION__"));
  EXPECT_THAT(partitions.path_of_row, ElementsAre(0, 1, 0));
}

TEST(PartitionPath, NeverLeavesTheTable) {
  const hudi::TableConfig plain{
      .partition = {"a"}, .hive_style_partitions = false, .url_encode_partitions = false};
  for (const std::string& value : std::vector<std::string>{
           "..", ".", "x/../..", "/etc", "x//y", ".hoodie", "x\\u0000", std::string(256, 'x')}) {
    const Status status =
        hudi::MakePartitionPaths(plain, *Pairs(R"([["ok", ""], [")" + value + R"(", ""]])"),
                                 arrow::default_memory_pool())
            .status();
    EXPECT_TRUE(Fails(status, ErrorKind::kInvalidInput, {"partition column a"})) << value;
    EXPECT_EQ(FailedRow(status), 1);
  }
}

TEST(PartitionPath, IsAPatternWhereAColumnIsMissing) {
  const std::string pattern =
      Must(hudi::MakePartitionPaths({.partition = {"z", "a"}}, *Pairs(R"([["1", ""]])"),
                                    arrow::default_memory_pool()))
          .paths[0];
  EXPECT_TRUE(hudi::IsPartitionPattern(pattern));
  EXPECT_TRUE(hudi::MatchesPartitionPattern(pattern, "z=9/a=1"));
  EXPECT_FALSE(hudi::MatchesPartitionPattern(pattern, "z=9/a=11"));
}

}  // namespace
}  // namespace weir::test
