#include <nlohmann/json.hpp>

#include "codec/avro/arrow_types.h"
#include "codec/avro/container.h"
#include "codec/avro/decoder.h"
#include "codec/avro/plan.h"
#include "support.h"

namespace weir::test {
namespace {

using namespace std::string_literals;

constexpr const char* kSchema = R"({"type": "record", "name": "r", "fields": [
    {"name": "n", "type": "long"},
    {"name": "s", "type": ["string", "null"]},
    {"name": "e", "type": {"type": "enum", "name": "suit", "symbols": ["A", "B"]}},
    {"name": "f", "type": {"type": "fixed", "name": "pair", "size": 2}},
    {"name": "d", "type": {"type": "fixed", "name": "cents", "size": 2, "logicalType": "decimal",
                           "precision": 4, "scale": 2}},
    {"name": "l", "type": {"type": "array", "items": ["null", "pair"]}},
    {"name": "m", "type": {"type": "map", "values": "boolean"}}]})";
constexpr const char* kRow = R"([[-65, "hi", "B", "xy", "-0.02", [null, "zz"], [["k", true]]]])";

// Worked out by hand from the Avro specification.
std::string Encoded() {
  return "\x81\x01"
         "\x00\x04hi"
         "\x02"
         "xy"
         "\xFF\xFE"
         "\x04\x00\x02zz\x00"
         "\x02\x02k\x01\x00"s;
}

class AvroTest : public ::testing::Test {
 protected:
  Result<BatchPtr> Decode(const std::string& bytes, const arrow::Schema& wanted) const {
    const auto decoder =
        Must(avro::RecordDecoder::Make(*schema_, wanted, arrow::default_memory_pool()));
    ARROW_RETURN_NOT_OK(decoder->Decode(bytes));
    return decoder->Finish();
  }

  avro::SchemaPtr schema_ = Must(avro::ParseSchema(kSchema));
  BatchPtr row_ = BatchOf(Must(avro::ToArrowSchema(*schema_))->fields(), kRow);
};

TEST_F(AvroTest, EncodesAsTheSpecificationSays) {
  ByteBuffer out(arrow::default_memory_pool());
  avro::EncodeValue(Must(avro::Compile(*schema_)), *Must(row_->ToStructArray())->data(), 0, out);
  EXPECT_EQ(out.view(), Encoded());
}

TEST_F(AvroTest, DecodesAllColumnsOrSkipsToSome) {
  EXPECT_TRUE(Must(Decode(Encoded(), *row_->schema()))->Equals(*row_));
  const BatchPtr last = Must(row_->SelectColumns({6}));
  EXPECT_TRUE(Must(Decode(Encoded(), *last->schema()))->Equals(*last));
}

TEST_F(AvroTest, DamagedRecordsFailOrGiveValidArrays) {
  for (size_t size = 0; size < Encoded().size(); ++size) {
    EXPECT_FALSE(Decode(Encoded().substr(0, size), *row_->schema()).ok()) << size;
  }
  std::mt19937_64 random = SeededRandom();
  for (int i = 0; i < 2000; ++i) {
    std::string bytes = Encoded();
    bytes[random() % bytes.size()] = static_cast<char>(random());
    if (const auto batch = Decode(bytes, *row_->schema()); batch.ok()) Must((*batch)->Validate());
  }
}

TEST(AvroSchema, RefusesWhatNoTableCanHold) {
  const auto convert = [](const std::string& type) {
    const auto schema = avro::ParseSchema(
        R"({"type": "record", "name": "r", "fields": [{"name": "a", "type": )" + type + "}]}");
    return schema.ok() ? avro::ToArrowSchema(**schema).status() : schema.status();
  };
  EXPECT_TRUE(Fails(convert(R"(["null", "r"])"), ErrorKind::kUnsupported, {"recursive"}));
  EXPECT_TRUE(
      Fails(convert(R"(["int", "string"])"), ErrorKind::kUnsupported, {"column a", "union"}));
  EXPECT_TRUE(Fails(convert(R"({"type": "array"})"), ErrorKind::kCorrupt, {"items"}));
  EXPECT_TRUE(Fails(convert(std::string(500, '[') + std::string(500, ']')), ErrorKind::kUnsupported,
                    {"nests"}));
}

TEST(AvroContainer, ReadsBackAndNoticesACut) {
  const nlohmann::json record = {{"a", {{"k", {1, 2}}}}, {"b", nullptr}};
  const std::string bytes = Must(avro::WriteContainer(
      R"({"type": "record", "name": "r", "fields": [
          {"name": "a", "type": {"type": "map", "values": {"type": "array", "items": "long"}}},
          {"name": "b", "type": ["null", "string"]}]})",
      record, arrow::default_memory_pool()));
  EXPECT_EQ(Must(avro::ReadContainer(bytes)), record);
  for (size_t size = 0; size < bytes.size() - 16; ++size) {
    EXPECT_FALSE(avro::ReadContainer(bytes.substr(0, size)).ok()) << size;
  }
}

}  // namespace
}  // namespace weir::test
