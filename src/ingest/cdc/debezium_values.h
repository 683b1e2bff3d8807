#pragma once

#include <arrow/array/data.h>

#include <map>
#include <set>

#include "ingest/cdc/json_members.h"

// The values in Debezium's events, as JSON that the reader of any JSON takes.
namespace weir::ingest {

constexpr std::string_view kDebeziumPlaceholder = "__debezium_unavailable_value";

// How a column's values, or the items of its arrays, are written. Checkpoints have the numbers.
struct Encoding {
  enum Kind : uint8_t {
    kPlain = 0,
    kDecimalBytes = 1,  // In base64, without the scale.
    kDays = 2,
    kTimestamp = 3,
    kTimeOfDay = 4,
    // Of columns that have a type, in events without a schema.
    kDecimalOrText = 5,
    kTimestampOfNoUnit = 6,
  };
  Kind kind = kPlain;
  int scale = 0;        // How many of its digits are a fraction: of a second, for a time.
  bool is_cut = false;  // If set, a timestamp loses what is finer than a microsecond.
};

// A logical type of Kafka Connect's or Debezium's.
struct ConnectType {
  std::string name;
  int scale = 0;  // Both of a decimal.
  int digits = 38;

  // Null unless it is one that Weir knows.
  std::shared_ptr<arrow::DataType> ToArrow(Encoding& encoding) const;
};

// By KeyOfName.
using Encodings = std::map<std::string, Encoding, std::less<>>;

// The columns of `after`, as an event's schema has them.
struct EventSchema {
  arrow::FieldVector fields;
  Encodings encodings;
  // By KeyOfName: those that may be null, and those that the database fills in by itself.
  std::set<std::string> optional;
  std::set<std::string> defaulted;

  static Result<EventSchema> Parse(std::string_view json);
  // From the schema of a struct that is no event. Any other type is one column without a name.
  static Result<EventSchema> ParseRow(std::string_view json);
};

// The encoding to assume for a column, if no schema tells.
Encoding EncodingFor(const arrow::Field& field);

// The real encoding of a kDecimalOrText column, if this value shows it.
std::optional<Encoding::Kind> DecimalKindOf(std::string_view value);

Status AppendDecoded(std::string_view value, Encoding encoding, std::string& out);

// The forms that the text for an unchanged value has in columns of different types.
class Placeholder {
 public:
  explicit Placeholder(const std::string& text);
  bool Is(std::string_view value) const;
  bool IsAt(const arrow::ArraySpan& column, int64_t row) const;

 private:
  std::string text_;
  std::string map_text_;  // Of an hstore that is sent as a string.
  std::set<std::string, std::less<>> forms_;
};

}  // namespace weir::ingest
