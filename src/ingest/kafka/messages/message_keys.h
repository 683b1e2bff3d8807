#pragma once

#include "codec/avro/decoder.h"
#include "codec/avro/plan.h"
#include "ingest/kafka/client/registry.h"
#include "ingest/kafka/messages/avro_columns.h"

namespace weir::ingest::kafka {

// The column of a key that is one value, and so has no name.
constexpr const char* kMessageKeyColumn = "message_key";

struct KeyPart {
  std::string name;  // Empty for a key that is one value.
  std::string text;  // As a file would spell the value.
  bool is_string = true;
  std::shared_ptr<arrow::DataType> type;  // Null unless the key has a schema.
  bool is_null = false;

  void AppendAsMember(std::string_view column, std::string& json) const;
};

// JSON, out of the wrapper in which Kafka Connect may have put it with its schema. For one thread.
class ConnectJson {
 public:
  // `padded` is an object.
  Status Parse(std::string_view padded);

  // What was wrapped, or else all. Empty for null.
  std::string_view text() const { return text_; }
  // Of that text, if it is an object.
  const JsonMembers& members() const { return members_; }
  const EventSchema* schema() const { return has_schema_ ? &schema_ : nullptr; }
  // Appends the value of the column, which is by KeyOfName, with its logical type decoded.
  Status AppendValue(const std::string& column, std::string_view value, bool is_exact,
                     std::string& out) const;

 private:
  std::string_view text_;
  JsonMembers members_;
  bool has_schema_ = false;
  std::string schema_text_;
  EventSchema schema_;
};

void AppendOnOneLine(std::string_view json, std::string& out);
// The text that a JSON value stands for, if it is a string, and otherwise the value as it is.
std::string TextOfJson(std::string_view value);

// Takes keys apart, whatever they are written in. For one thread.
class KeyReader {
 public:
  KeyReader(KeyFormat format, Registry& registry, arrow::MemoryPool* pool)
      : format_(format), registry_(registry), pool_(pool) {}

  // The result holds until the next call.
  Result<const std::vector<KeyPart>*> Read(std::string_view padded);

 private:
  Status ReadDetected(std::string_view padded);
  Status ReadJson();
  Status ReadAvro(const avro::SchemaPtr& schema, std::string_view data);
  Status TakeAvroSchema(const avro::SchemaPtr& schema);
  Status ReadNumbersAndStrings(std::string_view& data);
  Status ReadAnyTypes(std::string_view& data);

  KeyFormat format_;
  Registry& registry_;
  arrow::MemoryPool* pool_;
  std::vector<KeyPart> parts_;
  ConnectJson json_;
  KeysOfNames key_of_;
  // For the schema of the latest Avro key.
  avro::SchemaPtr avro_schema_;
  AvroColumns avro_columns_;
  avro::Step avro_steps_;
  bool has_only_numbers_and_strings_ = false;
  std::unique_ptr<avro::RecordDecoder> decoder_;
};

}  // namespace weir::ingest::kafka
