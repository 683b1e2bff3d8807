// Bytes that no writer makes. `make fuzz` looks for more.

#include <arrow/io/memory.h>

#include <format>
#include <nlohmann/json.hpp>

#include "base/bytes.h"
#include "codec/avro/binary.h"
#include "codec/avro/container.h"
#include "codec/avro/decoder.h"
#include "hudi/log/data_block.h"
#include "hudi/log/delete_block.h"
#include "hudi/properties/java_properties.h"
#include "storage/positional_file.h"
#include "support.h"

namespace weir::test {
namespace {

using namespace std::string_literals;
using enum ErrorKind;

std::string Repeated(std::string_view text, size_t times) {
  std::string all;
  while (times-- > 0) all += text;
  return all;
}

std::string Long(int64_t value) {
  ByteBuffer out(arrow::default_memory_pool());
  avro::WriteLong(value, out);
  return std::string(out.view());
}

std::string Bytes(const std::string& bytes) { return Long(std::ssize(bytes)) + bytes; }

// An array of `count` items that are each encoded as `item`.
std::string Items(int64_t count, std::string_view item) {
  return Long(count) + Repeated(item, count) + Long(0);
}

// The fields are named f0, f1 and so on.
std::string Record(const std::string& name, const std::vector<std::string>& types) {
  std::string fields;
  for (size_t i = 0; i < types.size(); ++i) {
    fields += std::format(R"({}{{"name": "f{}", "type": {}}})", i > 0 ? "," : "", i, types[i]);
  }
  return std::format(R"({{"type": "record", "name": "{}", "fields": [{}]}})", name, fields);
}

std::string ArrayType(const std::string& items) {
  return R"({"type": "array", "items": )" + items + "}";
}

std::string FixedType(const std::string& size) {
  return R"({"type": "fixed", "name": "x", "size": )" + size + "}";
}

std::string DecimalType(int precision, int scale) {
  return std::format(
      R"({{"type": "bytes", "logicalType": "decimal", "precision": {}, "scale": {}}})", precision,
      scale);
}

std::string LongSymbolEnum() {
  return R"({"type": "enum", "name": "e", "symbols": [")" + std::string(100'000, 'A') + "\"]}";
}

// Named types, of which each has `uses` fields of the one before.
std::string Chain(int length, int uses) {
  std::vector<std::string> types = {Record("t0", {R"("int")"})};
  for (int i = 0; i < length; ++i) {
    types.push_back(
        Record(std::format("t{}", i + 1), std::vector(uses, std::format(R"("t{}")", i))));
  }
  return Record("r", types);
}

Status AsTable(const std::string& schema) { return schema::TableSchema::FromAvro(schema).status(); }
Status AsColumn(const std::string& type) { return AsTable(Record("r", {type})); }

TEST(MalformedSchema, NamedTypesCannotGrowExponentially) {
  Must(AsTable(Chain(8, 2)));
  EXPECT_TRUE(Fails(AsTable(Chain(60, 2)), kUnsupported, {"repeats"}));
}

TEST(MalformedSchema, NamedTypesCountTowardsTheDepth) {
  Must(AsTable(Chain(avro::kMaxNesting, 1)));
  EXPECT_TRUE(Fails(AsTable(Chain(50'000, 1)), kUnsupported, {"nests"}));
}

TEST(MalformedSchema, LongNamesCountForEachUse) {
  std::vector<std::string> uses(1000, R"("e")");
  uses[0] = LongSymbolEnum();
  EXPECT_TRUE(Fails(AsTable(Record("r", uses)), kUnsupported, {"repeats"}));
  const std::string in_long_namespace = std::string(1'000'000, 'n') + ".r";
  EXPECT_TRUE(Fails(AsTable(Record(in_long_namespace, std::vector(1000, FixedType("1")))),
                    kUnsupported, {"repeats"}));
}

TEST(MalformedSchema, IgnoredAttributesAreBoundedToo) {
  const auto with = [](const std::string& value) {
    return AsColumn(R"({"type": "int", "ignored": )" + value + "}");
  };
  EXPECT_TRUE(
      Fails(with(Repeated("[", 200'000) + Repeated("]", 200'000)), kUnsupported, {"nests"}));
  nlohmann::json wide;
  for (int i = 0; i <= 10'000; ++i) wide[std::to_string(i)] = 0;
  EXPECT_TRUE(Fails(with(wide.dump()), kUnsupported, {"members"}));
}

TEST(MalformedSchema, ARecordIsAnObjectWithAListOfFields) {
  EXPECT_TRUE(Fails(AsTable(R"({"fields": [{}], "type": )" + Record("r", {}) + "}"), kCorrupt,
                    {"must be string"}));
  EXPECT_TRUE(Fails(AsTable(R"({"type": "record", "name": "r", "fields": null})"), kCorrupt,
                    {"bad Avro schema"}));
}

TEST(MalformedSchema, NumbersMustBeInRange) {
  for (const char* size : {"1e99", "4294967297", "-1", "1.5"}) {
    EXPECT_TRUE(Fails(AsColumn(FixedType(size)), kCorrupt, {"size"})) << size;
  }
  EXPECT_TRUE(Fails(AsColumn(FixedType("2000000000")), kUnsupported, {"column f0", "fixed"}));
  EXPECT_TRUE(Fails(AsColumn(DecimalType(4, -1)), kCorrupt, {"scale"}));
  EXPECT_TRUE(Fails(AsColumn(DecimalType(4, 500)), kCorrupt, {"scale of 500"}));
}

Status AsJson(const std::string& type, const std::string& bytes) {
  return avro::ReadRecord(*Must(avro::ParseSchema(type)), bytes).status();
}

TEST(MalformedTimelineRecord, CannotExpandWithoutBound) {
  // Each run of items is no longer than the bytes that are left, but takes none of them.
  const std::string runs = Repeated(Long(10'000), 10'000) + std::string(10'000, '\0');
  EXPECT_TRUE(Fails(AsJson(ArrayType(R"("null")"), runs), kCorrupt, {"expands"}));
  EXPECT_TRUE(
      Fails(AsJson(ArrayType(LongSymbolEnum()), Items(1000, Long(0))), kCorrupt, {"expands"}));
  const std::string long_field =
      R"({"type": "record", "name": "r", "fields": [{"type": "int", "name": ")" +
      std::string(100'000, 'f') + "\"}]}";
  EXPECT_TRUE(Fails(AsJson(ArrayType(long_field), Items(1000, Long(0))), kCorrupt, {"expands"}));
  EXPECT_TRUE(Fails(AsJson(ArrayType(R"("null")"), Long(INT64_MAX)), kCorrupt, {"not match"}));
}

TEST(MalformedTimelineRecord, ManyNullsAreNotMalformed) {
  const std::string nulls = Record("r", std::vector(20, R"(["null", "long"])"s));
  Must(AsJson(ArrayType(nulls), Items(10'000, std::string(20, '\0'))));
}

Status AsArrow(const std::string& type, const std::string& bytes) {
  const arrow::Schema wanted({arrow::field("f0", arrow::null())});
  ARROW_ASSIGN_OR_RAISE(const auto decoder,
                        avro::RecordDecoder::Make(*Must(avro::ParseSchema(Record("r", {type}))),
                                                  wanted, arrow::default_memory_pool()));
  ARROW_RETURN_NOT_OK(decoder->Decode(bytes));
  return decoder->Finish().status();
}

TEST(MalformedRow, ValuesMustBeOfTheirType) {
  Must(AsArrow(R"("string")", Bytes("é")));
  Must(AsArrow(R"("bytes")", Bytes("\xFF")));
  EXPECT_TRUE(Fails(AsArrow(ArrayType(R"("string")"), Items(1, Bytes("\xFF"))), kCorrupt,
                    {"column f0", "UTF8"}));
  EXPECT_TRUE(Fails(AsArrow(DecimalType(2, 0), Bytes("\x7F")), kCorrupt, {"precision"}));
  EXPECT_TRUE(Fails(AsArrow(R"({"type": "int", "logicalType": "time-millis"})", Long(-1)), kCorrupt,
                    {"range"}));
  EXPECT_TRUE(Fails(AsArrow(R"("int")", Long(int64_t{1} << 31)), kCorrupt, {"not match"}));
}

TEST(MalformedRow, CannotExpandWithoutBound) {
  const std::string wide_null = R"(["null", )" + FixedType("16000000") + "]";
  EXPECT_TRUE(
      Fails(AsArrow(ArrayType(wide_null), Items(1000, Long(0))), kUnsupported, {"expands"}));
  EXPECT_TRUE(
      Fails(AsArrow(ArrayType(LongSymbolEnum()), Items(1000, Long(0))), kUnsupported, {"expands"}));
  EXPECT_TRUE(
      Fails(AsArrow(ArrayType(Record("empty", {})), Long(0)), kUnsupported, {"without fields"}));
}

std::string Block(hudi::LogBlockType type, const hudi::LogHeader& header,
                  std::string_view content) {
  const auto out = Must(arrow::io::BufferOutputStream::Create());
  Must(hudi::WriteLogBlock(*out, type, header, {&content, 1}));
  return Must(out->Finish())->ToString();
}

std::shared_ptr<arrow::io::RandomAccessFile> FileOf(const std::string& bytes) {
  return std::make_shared<arrow::io::BufferReader>(arrow::Buffer::FromString(bytes));
}

// Fails once it has been read many times over.
class FrugalFile : public PositionalFile {
 public:
  explicit FrugalFile(const std::string& bytes)
      : PositionalFile(std::ssize(bytes)), real_(FileOf(bytes)), left_(30 * file_size()) {}

 private:
  Result<BufferPtr> ReadRange(int64_t at, int64_t size) override {
    left_ -= size;
    if (left_ < 0) return Status::IOError("too much was read");
    return real_->ReadAt(at, size);
  }

  std::shared_ptr<arrow::io::RandomAccessFile> real_;
  int64_t left_;
};

TEST(MalformedLog, FalseStartsAreSkippedInLinearTime) {
  constexpr int32_t kHeaderBytes = 50'000;
  std::string long_header = "#HUDI#";
  AppendBigEndian<int64_t>(kHeaderBytes + 100, long_header);
  for (const int32_t number : {1, 3, 1, 0, kHeaderBytes}) AppendBigEndian(number, long_header);
  for (const std::string& start : {"#HUDI#"s, long_header}) {
    FrugalFile file(Repeated(start, 10'000) + Block(hudi::LogBlockType::kDelete, {}, "content"));
    const hudi::LogFileIndex index = Must(hudi::IndexLogFile(file));
    EXPECT_EQ(index.first_damage, 0);
    EXPECT_EQ(index.blocks.size(), 1U);
  }
}

TEST(MalformedLog, TheNextBlockIsFoundAtAnyDistance) {
  const std::string block = Block(hudi::LogBlockType::kDelete, {}, "content");
  for (size_t gap = 1; gap < 700; ++gap) {
    EXPECT_EQ(Must(hudi::IndexLogFile(*FileOf(std::string(gap, '#') + block))).blocks.size(), 1U)
        << gap;
  }
}

class MalformedBlock : public ::testing::Test {
 protected:
  Result<std::shared_ptr<arrow::RecordBatchReader>> Rows(const std::string& type, int count,
                                                         const std::vector<std::string>& records) {
    std::string content = hudi::LogRecordEncoder::Front(count);
    for (const std::string& record : records) {
      AppendBigEndian(static_cast<int32_t>(record.size()), content);
      content += record;
    }
    const auto file = FileOf(Block(hudi::LogBlockType::kAvro,
                                   {{hudi::LogHeaderKey::kSchema, Record("r", {type})}}, content));
    return hudi::ReadDataBlock({.budget = &budget_}, file,
                               Must(hudi::IndexLogFile(*file)).blocks.at(0),
                               arrow::Schema({arrow::field("f0", arrow::null())}), kMiB);
  }

  // `ordering` is the union's branch and the value.
  Status Delete(const std::string& key, const std::string& ordering,
                const std::shared_ptr<arrow::DataType>& type) {
    const std::string record = Long(1) + Bytes(key) + Long(0) + ordering;
    const hudi::DeleteFraming framing = hudi::FrameDeletes(1, record.size(), budget_.pool());
    const auto file =
        FileOf(Block(hudi::LogBlockType::kDelete, {}, framing.front + record + framing.back));
    return Must(hudi::ReadDeleteBlock(file, Must(hudi::IndexLogFile(*file)).blocks.at(0), {type},
                                      10, budget_.pool()))
        ->Next()
        .status();
  }

  MemoryBudget budget_;
};

TEST_F(MalformedBlock, ANegativeCountIsNotAnEmptyBlock) {
  EXPECT_TRUE(Fails(Rows(R"("int")", -1, {}).status(), kCorrupt, {"counts -1"}));
}

TEST_F(MalformedBlock, ABatchEndsWhenItsRowsHaveExpanded) {
  const auto rows = Must(Rows(LongSymbolEnum(), 1000, std::vector(1000, Long(0))));
  EXPECT_EQ(Must(rows->Next())->num_rows(), 11);
}

TEST_F(MalformedBlock, ADeletesValuesMustBeOfTheirType) {
  const std::string int_branch = Long(2);
  const std::string string_branch = Long(7);
  const std::string decimal_branch = Long(9);
  Must(Delete("é", string_branch + Bytes("é"), arrow::utf8()));
  EXPECT_TRUE(Fails(Delete("\xFF", Long(0), arrow::utf8()), kCorrupt, {"UTF-8"}));
  EXPECT_TRUE(
      Fails(Delete("k", string_branch + Bytes("\xFF"), arrow::utf8()), kCorrupt, {"UTF-8"}));
  EXPECT_TRUE(
      Fails(Delete("k", int_branch + Long(INT64_MAX), arrow::int32()), kCorrupt, {"damaged"}));

  const std::string one = "\x03\x8D\x7E\xA4\xC6\x80\x00"s;  // 10^15.
  Must(Delete("k", decimal_branch + Bytes(one), arrow::decimal128(3, 2)));
  for (const std::string& bytes :
       {one, "\x01"s, ""s, std::string(33, '\1'), "\x80" + std::string(31, '\0')}) {
    EXPECT_TRUE(Fails(Delete("k", decimal_branch + Bytes(bytes), arrow::decimal128(2, 2)), kCorrupt,
                      {"decimal128(2, 2)"}));
  }
}

TEST(MalformedProperties, HalfASurrogatePairIsAQuestionMarkAsInJava) {
  EXPECT_EQ(Must(hudi::ParseProperties(R"(k=\uD800a\uDC00\uD83D\uDE00\uD800)")).at("k"), "?a?😀?");
}

}  // namespace
}  // namespace weir::test
