#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "memory/byte_buffer.h"

namespace weir::input {

// A message of a Kafka topic. It travels as a record, which is a header, its key and its value.
struct Message {
  int32_t partition = 0;
  int64_t offset = 0;
  int64_t time_ms = 0;
  std::optional<std::string_view> key;
  std::optional<std::string_view> value;  // A tombstone has none.
  bool is_avro = false;                   // Of the value.

  // The result points into the record, which other records may follow.
  static Message Parse(std::string_view record);
  // Takes the first off `records`.
  static std::string_view TakeRecord(std::string_view& records);
  void AppendTo(ByteBuffer& records) const;

  std::string PlaceIn(std::string_view topic) const;
};

// Gives about so many bytes of whole records, and then TextBlock::kPadding more. Null at the end.
using MessageBlocks = std::function<Result<std::shared_ptr<arrow::Buffer>>(size_t bytes)>;

// The number of a line or a row. A message has none: its text is its record, which says where it
// is.
struct RowNumber {
  RowNumber(int64_t number = 0) : value(number) {}  // NOLINT(*-explicit-constructor)
  static RowNumber OfMessage() { return -1; }
  bool is_of_message() const { return value < 0; }

  int64_t value;
};

}  // namespace weir::input
