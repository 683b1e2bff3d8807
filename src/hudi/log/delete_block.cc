#include "hudi/log/delete_block.h"

#include <arrow/array/builder_binary.h>
#include <arrow/array/builder_decimal.h>
#include <arrow/array/builder_primitive.h>
#include <arrow/io/interfaces.h>

#include <algorithm>

#include "base/bytes.h"
#include "base/text.h"
#include "codec/avro/binary.h"
#include "columns/string_column.h"

namespace weir::hudi {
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
  avro::WriteLong(branch, out);
  if (branch == kInt) return avro::WriteLong(column.GetValues<int32_t>(1)[row], out);
  if (branch == kLong) return avro::WriteLong(column.GetValues<int64_t>(1)[row], out);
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
      return {.branch = kInt, .number = in.Int()};
  }
}

// Leaves `values` empty for an unconditional delete, and keeps at most one more than `columns`.
void ReadOrdering(avro::Reader& in, size_t columns, std::vector<OrderingValue>& values) {
  values.clear();
  const size_t branch = in.Index(kBranchCount);
  if (branch != kArray) {
    const OrderingValue value = ReadOrderingValue(branch, in);
    if (branch != kInt || value.number != 0) values.push_back(value);
  } else if (in.Index(2) == 1) {
    in.ForEachItem([&] {
      const OrderingValue value = ReadOrderingValue(in.Index(kLocalDate), in);
      if (values.size() <= columns) values.push_back(value);
    });
  }
}

Status CheckText(std::string_view text) {
  return IsAscii(text) || IsUtf8(text) ? Status::OK()
                                       : Corrupt("a delete has text that is not UTF-8");
}

// Empty unless the number is exactly one of `type`.
std::optional<arrow::Decimal256> DecimalOfDelete(std::string_view big_endian,
                                                 const arrow::DecimalType& type) {
  using arrow::Decimal256;
  if (big_endian.size() > sizeof(Decimal256)) return std::nullopt;
  const auto stored = Decimal256::FromBigEndian(reinterpret_cast<const uint8_t*>(big_endian.data()),
                                                static_cast<int32_t>(big_endian.size()));
  // Checked first, since rescaling could overflow. The least number has no absolute value.
  const int digits = type.precision() - type.scale() + kDeleteDecimalScale;
  const Decimal256 bound = Decimal256::GetScaleMultiplier(digits);
  if (!stored.ok() || *stored >= bound || *stored <= -bound) return std::nullopt;
  const auto rescaled = stored->Rescale(kDeleteDecimalScale, type.scale());
  return rescaled.ok() ? std::optional(*rescaled) : std::nullopt;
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
    if (branch_ == kString) {
      ARROW_RETURN_NOT_OK(CheckText(value.bytes));
      return text_.Append(value.bytes);
    }
    // The builder takes as many of the number's low bytes as the type has.
    if (branch_ == kInt || branch_ == kLong) {
      return fixed_.Append(reinterpret_cast<const uint8_t*>(&value.number));
    }
    const auto* bytes = reinterpret_cast<const uint8_t*>(value.bytes.data());
    if (branch_ != kDecimal) return fixed_.Append(bytes);
    const auto decimal =
        DecimalOfDelete(value.bytes, static_cast<const arrow::DecimalType&>(*type_));
    if (!decimal) return Corrupt("a delete's ordering value is not a ", *type_);
    return fixed_.Append(decimal->native_endian_bytes());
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

// Decodes a window at a time, since Hudi puts any number of deletes in one block.
class DeleteReader : public ChunkStream {
 public:
  DeleteReader(std::shared_ptr<arrow::io::RandomAccessFile> file, int64_t begin, int64_t end,
               const arrow::DataTypeVector& ordering_types, int64_t chunk_rows,
               arrow::MemoryPool* pool)
      : file_(std::move(file)), at_(begin), end_(end), chunk_rows_(chunk_rows), pool_(pool) {
    for (const auto& type : ordering_types) {
      columns_.push_back(std::make_unique<OrderingColumn>(type, pool));
    }
  }

  Result<std::optional<Chunk>> Next() override {
    constexpr int64_t kUsualRecordBytes = 64;
    StringColumnBuilder keys(pool_);
    int64_t rows = 0;
    // Records do not say how long they are, so one that a window cuts off is tried in a larger one.
    for (int64_t size = chunk_rows_ * kUsualRecordBytes; rows == 0 && !ended_; size *= 2) {
      const bool is_all = size >= end_ - at_;
      ARROW_ASSIGN_OR_RAISE(const auto window, file_->ReadAt(at_, std::min(size, end_ - at_)));
      ARROW_ASSIGN_OR_RAISE(rows, Decode(std::string_view(*window), keys));
      if (rows == 0 && !ended_ && is_all) return Corrupt("a delete block is damaged");
    }
    if (rows == 0) return std::nullopt;
    Chunk versions = {keys.Finish(), nullptr};
    ARROW_ASSIGN_OR_RAISE(versions[kOpColumn], MakeOps(RowOp::kDelete, rows, pool_));
    for (const auto& column : columns_) {
      ARROW_ASSIGN_OR_RAISE(versions.emplace_back(), column->Finish());
    }
    return versions;
  }

 private:
  // Moves past the whole records that it takes, and returns how many they are.
  Result<int64_t> Decode(std::string_view window, StringColumnBuilder& keys) {
    const int64_t window_end = at_ + std::ssize(window);
    avro::Reader in(window);
    std::vector<OrderingValue> values;
    int64_t rows = 0;
    for (; rows < chunk_rows_; ++rows) {
      const uint64_t items = items_left_ > 0 ? items_left_ : in.ItemCount();
      ended_ = items == 0 && !in.failed();
      if (items == 0) break;
      const std::string_view key = ReadOptionalString(in);
      ReadOptionalString(in);
      ReadOrdering(in, columns_.size(), values);
      if (in.failed()) break;
      items_left_ = items - 1;
      at_ = window_end - static_cast<int64_t>(in.remaining());
      ARROW_RETURN_NOT_OK(CheckText(key));
      keys.Append(key);
      if (values.size() != columns_.size()) values.assign(columns_.size(), {});
      for (size_t i = 0; i < columns_.size(); ++i) {
        ARROW_RETURN_NOT_OK(columns_[i]->Append(values[i]));
      }
    }
    return rows;
  }

  std::shared_ptr<arrow::io::RandomAccessFile> file_;
  int64_t at_;
  int64_t end_;
  int64_t chunk_rows_;
  arrow::MemoryPool* pool_;
  std::vector<std::unique_ptr<OrderingColumn>> columns_;
  uint64_t items_left_ = 0;  // In the current block of the Avro array.
  bool ended_ = false;
};

}  // namespace

void EncodeDelete(std::string_view key, std::string_view partition,
                  std::span<const arrow::ArraySpan> ordering, int64_t row, ByteBuffer& out) {
  avro::WriteNullableString(key, out);
  avro::WriteNullableString(partition, out);
  if (ordering.size() == 1) return EncodeOrderingValue(ordering[0], row, out);
  if (ordering.empty()) {
    avro::WriteLong(kInt, out);
    return avro::WriteLong(0, out);
  }
  avro::WriteLong(kArray, out);
  avro::WriteLong(1, out);
  avro::WriteLong(std::ssize(ordering), out);
  for (const arrow::ArraySpan& column : ordering) EncodeOrderingValue(column, row, out);
  avro::WriteLong(0, out);
}

DeleteFraming FrameDeletes(int64_t count, size_t bytes, arrow::MemoryPool* pool) {
  ByteBuffer array_start(pool);
  avro::WriteLong(count, array_start);
  DeleteFraming framing{.back = std::string(1, '\0')};
  AppendBigEndian(kLogContentVersion, framing.front);
  AppendBigEndian(static_cast<int32_t>(array_start.size() + bytes + 1), framing.front);
  framing.front += array_start.view();
  return framing;
}

Result<std::unique_ptr<ChunkStream>> ReadDeleteBlock(
    std::shared_ptr<arrow::io::RandomAccessFile> file, const LogBlock& block,
    const arrow::DataTypeVector& ordering_types, int64_t chunk_rows, arrow::MemoryPool* pool) {
  constexpr int64_t kFrontBytes = 8;
  ARROW_ASSIGN_OR_RAISE(const auto front, file->ReadAt(block.content_offset, kFrontBytes));
  if (std::min(block.content_size, front->size()) < kFrontBytes) {
    return Corrupt("a delete block is cut short");
  }
  if (LoadBigEndian<int32_t>(front->data()) != kLogContentVersion) {
    return Unsupported("delete blocks from before Hudi 0.14 (Kryo) are not supported");
  }
  return std::make_unique<DeleteReader>(std::move(file), block.content_offset + kFrontBytes,
                                        block.content_offset + block.content_size, ordering_types,
                                        chunk_rows, pool);
}

}  // namespace weir::hudi
