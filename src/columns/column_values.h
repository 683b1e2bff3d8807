#pragma once

#include <string>

#include "base/varint.h"
#include "columns/arrays.h"
#include "memory/byte_buffer.h"

// Single values of columns of any stored type, by the few kinds that code needs to tell apart.
namespace weir::inline columns {

enum class ValueKind : uint8_t {
  kExact,  // Booleans, integers, decimals, dates and times: whole numbers of the type's unit.
  kReal,
  kText,  // Strings and bytes.
  kStruct,
  kList,  // Or a map, which is a list of structs.
};

ValueKind ValueKindOf(const arrow::DataType& type);

// A column of one row stands for that value in every row. The column must outlive this.
class ColumnValues {
 public:
  explicit ColumnValues(const arrow::ArrayData& column, bool may_be_constant = true);

  ValueKind kind() const { return kind_; }
  bool may_have_nulls() const { return validity_ != nullptr; }

  bool IsNull(int64_t row) const {
    return validity_ != nullptr && !arrow::bit_util::GetBit(validity_, At(row));
  }

  Int128 Exact(int64_t row) const {
    if (width_ == 16) return Load<Int128>(row);
    if (width_ == 8) return Load<int64_t>(row);
    return width_ == 4 ? Load<int32_t>(row)
                       : static_cast<int>(arrow::bit_util::GetBit(values_, At(row)));
  }
  double Real(int64_t row) const { return width_ == 8 ? Load<double>(row) : Load<float>(row); }
  std::string_view Text(int64_t row) const {
    if (text_ == nullptr)
      return {reinterpret_cast<const char*>(values_) + (At(row) * width_),
              static_cast<size_t>(width_)};
    const auto [begin, end] = Items(row);
    return {text_ + begin, static_cast<size_t>(end - begin)};
  }

  const std::vector<ColumnValues>& children() const { return children_; }
  // The children's row for a struct's, and their rows for a list's.
  int64_t At(int64_t row) const { return offset_ + (row & row_mask_); }
  std::pair<int64_t, int64_t> Items(int64_t row) const {
    const auto* offsets = reinterpret_cast<const int32_t*>(values_) + At(row);
    return {offsets[0], offsets[1]};
  }

 private:
  template <typename T>
  T Load(int64_t row) const {
    T value;
    std::memcpy(&value, values_ + (At(row) * sizeof value), sizeof value);
    return value;
  }

  ValueKind kind_;
  int width_;
  int64_t offset_;
  int64_t row_mask_;
  const uint8_t* validity_ = nullptr;
  const uint8_t* values_ = nullptr;
  const char* text_ = nullptr;
  std::vector<ColumnValues> children_;
};

// Builds a column row by row. It throws if memory fails, or a number is out of the type's range.
class ColumnWriter {
 public:
  ColumnWriter(std::shared_ptr<arrow::DataType> type, arrow::MemoryPool* pool,
               int64_t expected_rows = 0);

  ValueKind kind() const { return kind_; }

  void Null();
  void Exact(Int128 value) {
    if (value < least_ || value > greatest_) [[unlikely]]
      Overflow();
    if (width_ == 16) {
      values_.AppendValue(value);
    } else if (width_ == 8) {
      values_.AppendValue(static_cast<int64_t>(value));
    } else if (width_ == 4) {
      values_.AppendValue(static_cast<int32_t>(value));
    } else {
      values_.AppendValue(static_cast<uint8_t>(value));
    }
    ++rows_;
  }
  void Flag(bool value) {
    values_.AppendValue(static_cast<uint8_t>(value));
    ++rows_;
  }
  void Real(double value) {
    width_ == 8 ? values_.AppendValue(value) : values_.AppendValue(static_cast<float>(value));
    ++rows_;
  }
  void Text(std::string_view value) {
    AppendText(value);
    EndValue();
  }
  [[noreturn]] void Overflow() const;

  // A text in pieces, or a struct or list whose children have been written, ends with EndValue.
  void AppendText(std::string_view piece) { (width_ > 0 ? values_ : text_).Append(piece); }
  std::vector<ColumnWriter>& children() { return children_; }
  void EndValue() {
    if (has_offsets_)
      values_.AppendValue(static_cast<int32_t>(
          kind_ == ValueKind::kList ? children_[0].rows_ : std::ssize(text_.view())));
    ++rows_;
  }

  // The writer cannot be used afterwards.
  ColumnPtr Finish();

 private:
  std::shared_ptr<arrow::DataType> type_;
  arrow::MemoryPool* pool_;
  ValueKind kind_;
  int width_;
  bool has_offsets_;
  Int128 least_ = 0;
  Int128 greatest_ = 0;
  int64_t rows_ = 0;
  int64_t nulls_ = 0;
  ByteBuffer null_bits_;  // As far as the last null.
  ByteBuffer values_;     // Offsets, if values vary in size. A boolean takes a byte.
  ByteBuffer text_;
  std::vector<ColumnWriter> children_;
};

Int128 PowerOfTen(int exponent);

// Appends a value that is not null as Java prints it, which is how Hudi's key generators spell it.
void AppendJavaText(const arrow::ArraySpan& array, int64_t row, std::string& out);

}  // namespace weir::inline columns
