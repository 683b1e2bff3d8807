#include "format/delete_block.h"

#include <arrow/array/builder_binary.h>
#include <arrow/array/builder_decimal.h>
#include <arrow/array/builder_primitive.h>

#include <algorithm>

#include "avro/binary.h"
#include "base/big_endian.h"
#include "format/log_block.h"
#include "memory/string_column.h"

namespace weir {
namespace {

using arrow::Type;
using avro::WriteLong;

// The branches of the ordering value's union. Within an array, kArray means a date.
enum Branch : uint8_t {
  kNull,
  kBoolean,
  kInt,
  kLong,
  kFloat,
  kDouble,
  kBytes,
  kString,
  kDate,
  kDecimal,
  kTime,
  kTimestamp,
  kArray,
  kLocalDate,
  kBranchCount,
};

// Dates and timestamps go as plain numbers: Hudi 1.x cannot compare the branches made for them.
Branch BranchFor(const arrow::DataType& type) {
  switch (type.id()) {
    case Type::INT32:
    case Type::DATE32:
      return kInt;
    case Type::FLOAT:
      return kFloat;
    case Type::DOUBLE:
      return kDouble;
    case Type::STRING:
      return kString;
    case Type::DECIMAL128:
      return kDecimal;
    default:
      return kLong;
  }
}

void EncodeOrderingValue(const arrow::ArraySpan& column, int64_t row, ByteBuffer& out) {
  const Branch branch = BranchFor(*column.type);
  WriteLong(branch, out);
  if (branch == kInt) return WriteLong(column.GetValues<int32_t>(1)[row], out);
  if (branch == kLong) return WriteLong(column.GetValues<int64_t>(1)[row], out);
  if (branch == kString) return avro::WriteBytes(Strings(column)[row], out);
  if (branch != kDecimal) return out.Append(FixedAt(column, row, column.type->byte_width()));
  auto bytes = arrow::Decimal256(DecimalAt(column, row))
                   .IncreaseScaleBy(kDeleteDecimalScale - ScaleOf(*column.type))
                   .ToBytes();
  std::ranges::reverse(bytes);
  avro::WriteBytes({reinterpret_cast<const char*>(bytes.data()), bytes.size()}, out);
}

struct OrderingValue {
  Branch branch = kNull;  // Dates and times are folded into kInt and kLong.
  int64_t number = 0;
  std::string_view bytes;
};

OrderingValue ReadOrderingValue(size_t branch, avro::Reader& in) {
  switch (branch) {
    case kNull:
      return {};
    case kBoolean:
      return {.branch = kBoolean, .bytes = in.Fixed(1)};
    case kFloat:
      return {.branch = kFloat, .bytes = in.Fixed(sizeof(float))};
    case kDouble:
      return {.branch = kDouble, .bytes = in.Fixed(sizeof(double))};
    case kBytes:
    case kString:
    case kDecimal:
      return {.branch = static_cast<Branch>(branch), .bytes = in.Bytes()};
    case kLong:
    case kTime:
    case kTimestamp:
      return {.branch = kLong, .number = in.Long()};
    default:
      return {.branch = kInt, .number = in.Long()};
  }
}

// Leaves `values` empty for an unconditional delete.
void ReadOrdering(avro::Reader& in, std::vector<OrderingValue>& values) {
  values.clear();
  const size_t branch = in.Index(kBranchCount);
  if (branch != kArray) {
    const OrderingValue value = ReadOrderingValue(branch, in);
    if (branch != kInt || value.number != 0) values.push_back(value);
  } else if (in.Index(2) == 1) {
    in.ForEachItem([&] { values.push_back(ReadOrderingValue(in.Index(kLocalDate), in)); });
  }
}

// Collects one ordering column.
class OrderingColumn {
 public:
  OrderingColumn(std::shared_ptr<arrow::DataType> type, arrow::MemoryPool* pool)
      : type_(std::move(type)),
        branch_(BranchFor(*type_)),
        text_(pool),
        fixed_(arrow::fixed_size_binary(std::max(type_->byte_width(), 1)), pool) {}

  Status Append(const OrderingValue& value) {
    if (value.branch != branch_) return builder().AppendNull();
    if (branch_ == kString) return text_.Append(value.bytes);
    // The builder takes as many of the number's low bytes as the type has.
    if (branch_ == kInt || branch_ == kLong) {
      return fixed_.Append(reinterpret_cast<const uint8_t*>(&value.number));
    }
    const auto* bytes = reinterpret_cast<const uint8_t*>(value.bytes.data());
    if (branch_ != kDecimal) return fixed_.Append(bytes);
    ARROW_ASSIGN_OR_RAISE(auto decimal, arrow::Decimal256::FromBigEndian(
                                            bytes, static_cast<int32_t>(value.bytes.size())));
    ARROW_ASSIGN_OR_RAISE(decimal, decimal.Rescale(kDeleteDecimalScale, ScaleOf(*type_)));
    return fixed_.Append(decimal.native_endian_bytes());
  }

  Result<ColumnPtr> Finish() {
    ColumnPtr column;
    ARROW_RETURN_NOT_OK(builder().FinishInternal(&column));
    column->type = type_;
    return column;
  }

 private:
  arrow::ArrayBuilder& builder() {
    if (branch_ == kString) return text_;
    return fixed_;
  }

  std::shared_ptr<arrow::DataType> type_;
  Branch branch_;
  arrow::BinaryBuilder text_;
  arrow::FixedSizeBinaryBuilder fixed_;
};

std::string_view ReadOptionalString(avro::Reader& in) { return in.Index(2) == 1 ? in.Bytes() : ""; }

}  // namespace

void EncodeDelete(std::string_view key, std::string_view partition,
                  std::span<const arrow::ArraySpan> ordering, int64_t row, ByteBuffer& out) {
  for (const std::string_view text : {key, partition}) {
    WriteLong(1, out);
    avro::WriteBytes(text, out);
  }
  if (ordering.size() == 1) return EncodeOrderingValue(ordering[0], row, out);
  if (ordering.empty()) {
    WriteLong(kInt, out);
    return WriteLong(0, out);
  }
  WriteLong(kArray, out);
  WriteLong(1, out);
  WriteLong(std::ssize(ordering), out);
  for (const arrow::ArraySpan& column : ordering) EncodeOrderingValue(column, row, out);
  WriteLong(0, out);
}

DeleteFraming FrameDeletes(int64_t count, size_t bytes, arrow::MemoryPool* pool) {
  ByteBuffer array_start(pool);
  WriteLong(count, array_start);
  DeleteFraming framing{.back = std::string(1, '\0')};
  AppendBigEndian(kLogContentVersion, framing.front);
  AppendBigEndian(static_cast<int32_t>(array_start.size() + bytes + 1), framing.front);
  framing.front += array_start.view();
  return framing;
}

Result<Chunk> DecodeDeletes(std::string_view content, const arrow::DataTypeVector& ordering_types,
                            arrow::MemoryPool* pool) {
  if (content.size() < 8) return Corrupt("a delete block is cut short");
  if (LoadBigEndian<int32_t>(content.data()) != kLogContentVersion) {
    return Unsupported("delete blocks from before Hudi 0.14 (Kryo) are not supported");
  }
  StringColumnBuilder keys(pool);
  std::vector<std::unique_ptr<OrderingColumn>> columns;
  for (const auto& type : ordering_types) {
    columns.push_back(std::make_unique<OrderingColumn>(type, pool));
  }
  avro::Reader in(content.substr(8));
  std::vector<OrderingValue> values;
  Status status;
  in.ForEachItem([&] {
    keys.Append(ReadOptionalString(in));
    ReadOptionalString(in);
    ReadOrdering(in, values);
    if (in.failed() || values.size() != columns.size()) values.assign(columns.size(), {});
    for (size_t i = 0; i < columns.size(); ++i) status &= columns[i]->Append(values[i]);
  });
  if (in.failed()) return Corrupt("a delete block is damaged");
  ARROW_RETURN_NOT_OK(status);
  Chunk versions = {keys.Finish(), nullptr};
  ARROW_ASSIGN_OR_RAISE(versions[kOpColumn], MakeOps(RowOp::kDelete, RowCount(versions), pool));
  for (const auto& column : columns) {
    ARROW_ASSIGN_OR_RAISE(versions.emplace_back(), column->Finish());
  }
  return versions;
}

}  // namespace weir
