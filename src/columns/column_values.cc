#include "columns/column_values.h"

#include <array>
#include <limits>

#include "base/arrow_internal.h"

namespace weir::inline columns {
namespace {

using arrow::Type;

std::shared_ptr<arrow::Buffer> BitmapOf(int64_t rows, arrow::MemoryPool* pool, const auto& bit_of) {
  auto bitmap = arrow::AllocateEmptyBitmap(rows, pool);
  OrThrow(bitmap.status());
  int64_t row = 0;
  GenerateBitsUnrolled((*bitmap)->mutable_data(), 0, rows, [&] { return bit_of(row++); });
  return std::move(*bitmap);
}

}  // namespace

ValueKind ValueKindOf(const arrow::DataType& type) {
  const Type::type id = type.id();
  if (arrow::is_floating(id)) return ValueKind::kReal;
  if (arrow::is_binary_like(id) || id == Type::FIXED_SIZE_BINARY) return ValueKind::kText;
  if (id == Type::STRUCT) return ValueKind::kStruct;
  return id == Type::LIST || id == Type::MAP ? ValueKind::kList : ValueKind::kExact;
}

Int128 PowerOfTen(int exponent) {
  static constexpr auto kPowers = [] {
    std::array<Int128, 39> powers{1};
    for (size_t i = 1; i < powers.size(); ++i) powers[i] = powers[i - 1] * 10;
    return powers;
  }();
  return kPowers.at(exponent);
}

ColumnValues::ColumnValues(const arrow::ArrayData& column, bool may_be_constant)
    : kind_(ValueKindOf(*column.type)),
      width_(std::max(column.type->byte_width(), 0)),
      offset_(column.offset),
      row_mask_(may_be_constant && column.length == 1 ? 0 : -1) {
  if (column.MayHaveNulls()) validity_ = column.buffers[0]->data();
  if (column.buffers.size() > 1) values_ = column.GetValues<uint8_t>(1, 0);
  if (column.buffers.size() > 2)
    text_ = column.buffers[2] && column.buffers[2]->size() > 0 ? column.GetValues<char>(2, 0) : "";
  for (const ColumnPtr& child : column.child_data) children_.emplace_back(*child, false);
}

ColumnWriter::ColumnWriter(std::shared_ptr<arrow::DataType> type, arrow::MemoryPool* pool,
                           int64_t expected_rows)
    : type_(std::move(type)),
      pool_(pool),
      kind_(ValueKindOf(*type_)),
      width_(type_->id() == Type::BOOL ? 1 : std::max(type_->byte_width(), 0)),
      has_offsets_(width_ == 0 && kind_ != ValueKind::kStruct),
      null_bits_(pool),
      values_(pool),
      text_(pool) {
  values_.Reserve((expected_rows + 1) * (has_offsets_ ? sizeof(int32_t) : width_));
  if (has_offsets_) values_.AppendValue<int32_t>(0);
  for (const auto& field : type_->fields())
    children_.emplace_back(field->type(), pool, expected_rows);
  if (type_->id() == Type::DECIMAL128) {
    greatest_ = PowerOfTen(static_cast<const arrow::DecimalType&>(*type_).precision()) - 1;
    least_ = -greatest_;
  } else if (kind_ == ValueKind::kExact) {
    greatest_ = (Int128{1} << ((8 * width_) - 1)) - 1;
    least_ = -greatest_ - 1;
  }
}

void ColumnWriter::Null() {
  null_bits_.AppendZeros((rows_ / 8) + 1 - null_bits_.size());
  arrow::bit_util::SetBit(null_bits_.data(), rows_);
  ++nulls_;
  values_.AppendZeros(width_);
  if (kind_ == ValueKind::kStruct) {
    for (ColumnWriter& child : children_) child.Null();
  }
  EndValue();
}

void ColumnWriter::Overflow() const {
  OrThrow(InvalidInput("a value is out of the range of ", *type_, "; CAST to a wider type first"));
  std::abort();
}

ColumnPtr ColumnWriter::Finish() {
  if (text_.size() > std::numeric_limits<int32_t>::max()) {
    throw std::length_error("a batch holds more than 2 GiB of text in one column");
  }
  ColumnPtr column = arrow::ArrayData::Make(type_, rows_, {nullptr}, nulls_);
  if (nulls_ > 0) {
    null_bits_.AppendZeros((rows_ / 8) + 1 - null_bits_.size());
    for (size_t i = 0; i < null_bits_.size(); ++i) null_bits_.data()[i] ^= 0xFF;
    column->buffers[0] = null_bits_.Finish();
  }
  if (type_->id() == Type::BOOL) {
    column->buffers.push_back(
        BitmapOf(rows_, pool_, [flags = values_.data()](int64_t row) { return flags[row] != 0; }));
  } else if (kind_ != ValueKind::kStruct) {
    column->buffers.push_back(values_.Finish());
  }
  if (kind_ == ValueKind::kText && has_offsets_) column->buffers.push_back(text_.Finish());
  for (ColumnWriter& child : children_) column->child_data.push_back(child.Finish());
  return column;
}

}  // namespace weir::inline columns
