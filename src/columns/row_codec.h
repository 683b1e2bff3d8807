#pragma once

#include "columns/chunk.h"
#include "columns/column_values.h"

// Values as bytes that sort as the values do: ascending, with NaN and then null last. No value's
// bytes are the beginning of another's, so a row is just its values one after another. Views store
// these bytes, and docs/reference/format.md describes them. What fails is thrown.
namespace weir::inline columns {

void EncodeNull(std::string& out);
void EncodeExact(Int128 value, std::string& out);
void EncodeReal(double value, std::string& out);
void EncodeValue(const ColumnValues& column, int64_t row, std::string& out);

// Reverses the order of the value that starts at `from`, or undoes that.
inline void InvertBytes(std::string& bytes, size_t from) {
  for (size_t at = from; at < bytes.size(); ++at) bytes[at] = static_cast<char>(~bytes[at]);
}

void DecodeValue(ByteCursor& bytes, ColumnWriter& out);

// How many bytes of `row` its first values take, which have these types.
size_t EncodedLength(const arrow::DataTypeVector& types, std::string_view row);

// Encodes whole rows. The columns must outlive it.
class RowEncoder {
 public:
  explicit RowEncoder(const Chunk& columns) {
    for (const ColumnPtr& column : columns) columns_.emplace_back(*column);
  }

  void Append(int64_t row, std::string& out) const {
    for (const ColumnValues& column : columns_) EncodeValue(column, row, out);
  }

  bool HasNull(int64_t row) const {
    return std::ranges::any_of(columns_,
                               [&](const ColumnValues& column) { return column.IsNull(row); });
  }

 private:
  std::vector<ColumnValues> columns_;
};

class RowDecoder {
 public:
  RowDecoder(const arrow::DataTypeVector& types, arrow::MemoryPool* pool, int64_t expected_rows) {
    for (const auto& type : types) columns_.emplace_back(type, pool, expected_rows);
  }

  void Append(std::string_view row) {
    ByteCursor bytes(row);
    for (ColumnWriter& column : columns_) DecodeValue(bytes, column);
  }

  // The decoder cannot be used afterwards.
  Chunk Finish();

 private:
  std::vector<ColumnWriter> columns_;
};

}  // namespace weir::inline columns
