#include "ingest/kafka/messages/message_keys.h"

#include <arrow/record_batch.h>

#include <format>
#include <nlohmann/json.hpp>

#include "base/text.h"
#include "codec/avro/binary.h"
#include "input/types/shape_guess.h"

namespace weir::ingest::kafka {
namespace {

bool IsControl(char c) { return c >= 0 && c < ' '; }

bool IsPlainInteger(std::string_view text) {
  const std::optional<int64_t> number = ParseNumber<int64_t>(text);
  return number && std::to_string(*number) == text;
}

Status KeyIsBinary() {
  return InvalidInput("its key is not text, JSON, or Avro of a registry's (",
                      Option("schema_registry"), "); say what it is with ",
                      Option("key_format", "integer"), ", ", Option("key_format", "hex"), " or ",
                      Option("key_format", "text"));
}

// As Java's serializers of numbers write them: big-endian, in two's complement.
Result<int64_t> IntegerOfKey(std::string_view bytes) {
  if (bytes.size() != 2 && bytes.size() != 4 && bytes.size() != 8)
    return InvalidInput("its key has ", bytes.size(), " bytes, and a binary integer has 2, 4 or 8");
  uint64_t bits = static_cast<int8_t>(bytes[0]) < 0 ? ~uint64_t{0} : 0;
  for (const char byte : bytes) bits = bits << 8 | static_cast<uint8_t>(byte);
  return static_cast<int64_t>(bits);
}

void AppendJsonString(std::string_view text, std::string& json) {
  if (std::ranges::any_of(text, [](char c) { return IsControl(c) || c == '"' || c == '\\'; })) {
    json += nlohmann::json(text).dump();
  } else {
    json.append("\"").append(text).append("\"");
  }
}

}  // namespace

void KeyPart::AppendAsMember(std::string_view column, std::string& json) const {
  AppendJsonString(column, json);
  json += ':';
  if (is_string) return AppendJsonString(text, json);
  AppendOnOneLine(text, json);
}

void AppendOnOneLine(std::string_view json, std::string& out) {
  const size_t start = out.size();
  out += json;
  for (size_t at = out.find('\n', start); at != std::string::npos; at = out.find('\n', at))
    out[at] = ' ';
}

std::string TextOfJson(std::string_view value) {
  return value.starts_with('"') ? Unescaped(Unquoted(value)) : std::string(value);
}

Status ConnectJson::Parse(std::string_view padded) {
  text_ = padded;
  has_schema_ = false;
  ARROW_RETURN_NOT_OK(members_.Parse(padded));
  if (members_.all().size() != 2 || !members_.has("schema") || !members_.has("payload"))
    return Status::OK();
  const std::string_view schema = members_["schema"];
  if (!schema.empty() && schema != schema_text_) {
    // Rows of the user's own may have columns of those two names.
    Result<EventSchema> parsed = EventSchema::ParseRow(schema);
    if (!parsed.ok()) return Status::OK();
    schema_ = std::move(*parsed);
    schema_text_ = schema;
  }
  has_schema_ = !schema.empty();
  text_ = members_["payload"];
  return members_.Parse(text_.starts_with('{') ? text_ : "");
}

Status ConnectJson::AppendValue(const std::string& column, std::string_view value, bool is_exact,
                                std::string& out) const {
  const auto found = has_schema_ ? schema_.encodings.find(column) : schema_.encodings.end();
  if (found == schema_.encodings.end()) {
    AppendOnOneLine(value, out);
    return Status::OK();
  }
  Encoding encoding = found->second;
  encoding.is_cut = !is_exact;
  return AppendDecoded(value, encoding, out);
}

Result<const std::vector<KeyPart>*> KeyReader::Read(std::string_view padded) {
  parts_.clear();
  if (format_ == KeyFormat::kInteger) {
    ARROW_ASSIGN_OR_RAISE(const int64_t number, IntegerOfKey(padded));
    parts_.push_back({.text = std::to_string(number), .is_string = false, .type = arrow::int64()});
  } else if (format_ == KeyFormat::kHex) {
    KeyPart& part = parts_.emplace_back(KeyPart{.type = arrow::utf8()});
    for (const unsigned char byte : padded) part.text += std::format("{:02x}", byte);
  } else if (format_ == KeyFormat::kText) {
    if (!IsUtf8(padded)) return KeyIsBinary();
    parts_.push_back({.text = std::string(padded), .type = arrow::utf8()});
  } else {
    ARROW_RETURN_NOT_OK(ReadDetected(padded));
  }
  return &parts_;
}

Status KeyReader::ReadDetected(std::string_view padded) {
  if (const std::optional<Framed> framed = Framed::Parse(padded); framed && registry_.is_given()) {
    ARROW_ASSIGN_OR_RAISE(const avro::SchemaPtr schema,
                          At("its key", registry_.SchemaOf(framed->schema_id)));
    if (schema != nullptr) return ReadAvro(schema, framed->data);
    padded = framed->data;
  }
  if (padded.starts_with('{') && json_.Parse(Trim(padded)).ok()) return ReadJson();
  if (!IsUtf8(padded) ||
      std::ranges::any_of(padded, [](char c) { return IsControl(c) && c != '\t'; }))
    return KeyIsBinary();
  const bool is_quoted = padded.starts_with('"') && nlohmann::json::accept(padded);
  parts_.push_back({.text = is_quoted ? TextOfJson(padded) : std::string(padded),
                    .is_string = !IsPlainInteger(padded)});
  return Status::OK();
}

Status KeyReader::ReadJson() {
  const auto add = [&](std::string_view name, std::string_view value) {
    if (value.empty() || value == "null") {
      parts_.push_back({.name = Unescaped(name), .is_null = true});
      return Status::OK();
    }
    if (json_.schema() == nullptr) {
      parts_.push_back({Unescaped(name), TextOfJson(value), value.starts_with('"')});
      return Status::OK();
    }
    std::string json;
    ARROW_RETURN_NOT_OK(At("its key", json_.AppendValue(key_of_(name), value, true, json)));
    KeyPart& part =
        parts_.emplace_back(KeyPart{Unescaped(name), TextOfJson(json), json.starts_with('"')});
    const arrow::FieldVector& fields = json_.schema()->fields;
    const auto field = std::ranges::find(fields, part.name, &arrow::Field::name);
    if (field != fields.end()) part.type = (*field)->type();
    return Status::OK();
  };
  if (!json_.text().starts_with('{')) return add("", json_.text());
  for (const auto& [name, value] : json_.members().all()) ARROW_RETURN_NOT_OK(add(name, value));
  return Status::OK();
}

Status KeyReader::TakeAvroSchema(const avro::SchemaPtr& schema) {
  const avro::Schema one_value{.kind = avro::Kind::kRecord,
                               .children = {schema},
                               .names = {""},
                               .docs = {""},
                               .have_defaults = {false}};
  ARROW_ASSIGN_OR_RAISE(avro_columns_,
                        AvroColumns::Of(schema->kind == avro::Kind::kRecord ? *schema : one_value));
  const arrow::FieldVector& fields = avro_columns_.schema.fields;
  ARROW_ASSIGN_OR_RAISE(avro_steps_, avro::Compile(*avro_columns_.to_decode));
  has_only_numbers_and_strings_ = true;
  for (size_t i = 0; i < fields.size(); ++i) {
    const arrow::Type::type id = fields[i]->type()->id();
    const avro::Kind kind = avro_steps_.children[i].kind;
    if (arrow::is_nested(id))
      return InvalidInput("its field ", fields[i]->name(), " is nested; give ", Option("key"));
    has_only_numbers_and_strings_ &=
        !avro_columns_.are_raw[i] &&
        (arrow::is_integer(id) || (id == arrow::Type::STRING && kind == avro::Kind::kBytes));
  }
  ARROW_ASSIGN_OR_RAISE(
      decoder_, avro::RecordDecoder::Make(*avro_columns_.to_decode, arrow::Schema(fields), pool_));
  avro_schema_ = schema;
  return Status::OK();
}

// It is many times quicker than a batch of one row.
Status KeyReader::ReadNumbersAndStrings(std::string_view& data) {
  avro::Reader in(data);
  for (size_t i = 0; i < avro_steps_.children.size(); ++i) {
    const avro::Step& step = avro_steps_.children[i];
    const arrow::Field& field = *avro_columns_.schema.fields[i];
    KeyPart& part = parts_.emplace_back(KeyPart{.name = field.name(),
                                                .is_string = step.kind == avro::Kind::kBytes,
                                                .type = field.type(),
                                                .is_null = avro::ReadIsNull(step, in)});
    if (!part.is_null)
      part.text = part.is_string ? std::string(in.Bytes()) : std::to_string(in.Long());
    if (!IsUtf8(part.text)) in.Fail();
  }
  data.remove_prefix(data.size() - in.remaining());
  return in.failed() ? InvalidInput("it does not match its schema") : Status::OK();
}

Status KeyReader::ReadAnyTypes(std::string_view& data) {
  ARROW_RETURN_NOT_OK(decoder_->DecodeFirst(data));
  ARROW_ASSIGN_OR_RAISE(const auto row, decoder_->Finish());
  for (int i = 0; i < row->num_columns(); ++i) {
    const arrow::Field& field = *avro_columns_.schema.fields[i];
    ARROW_ASSIGN_OR_RAISE(const ColumnPtr value,
                          avro_columns_.Convert(i, row->column_data(i), field.type(), true, pool_));
    const arrow::Type::type id = field.type()->id();
    parts_.push_back({field.name(), value->IsNull(0) ? "" : TextOfValue(*value, 0),
                      !arrow::is_numeric(id) && !arrow::is_decimal(id) && id != arrow::Type::BOOL,
                      field.type(), value->IsNull(0)});
  }
  return Status::OK();
}

Status KeyReader::ReadAvro(const avro::SchemaPtr& schema, std::string_view data) {
  Status status = schema == avro_schema_ ? Status::OK() : TakeAvroSchema(schema);
  if (status.ok())
    status = has_only_numbers_and_strings_ ? ReadNumbersAndStrings(data) : ReadAnyTypes(data);
  if (status.ok() && !data.empty()) status = InvalidInput("it is longer than its schema says");
  if (status.ok() || status.IsOutOfMemory()) return status;
  avro_schema_ = nullptr;  // A decoder that has failed is of no use.
  return InvalidInput("its key: ", status.message());
}

}  // namespace weir::ingest::kafka
