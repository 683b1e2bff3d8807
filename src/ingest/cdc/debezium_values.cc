#include "ingest/cdc/debezium_values.h"

#include <arrow/type.h>
#include <arrow/util/key_value_metadata.h>

#include <nlohmann/json.hpp>

#include "base/text.h"
#include "codec/avro/schema.h"
#include "columns/arrays.h"
#include "ingest/cdc/value_texts.h"
#include "input/types/column_plan.h"
#include "input/types/shape_guess.h"

namespace weir::ingest {
namespace {

using nlohmann::json;
using EventType = std::shared_ptr<arrow::DataType>;

// In an array of UUIDs, the placeholder is made from its text by MD5.
constexpr std::string_view kPlaceholderUuid = "b68a35a7-17ad-35b3-af2a-ae46edb4545a";

int Parameter(const json& schema, const char* name, int otherwise) {
  const json text = schema.value("parameters", json::object()).value(name, json());
  return text.is_number_integer()
             ? text.get<int>()
             : ParseNumber<int>(text.is_string() ? text.get<std::string>() : "")
                   .value_or(otherwise);
}

EventType DecimalTypeOf(const ConnectType& type, Encoding& encoding) {
  constexpr int kMostDigits = arrow::Decimal128Type::kMaxPrecision;
  constexpr int kScaleOfNegatives = 1024;  // PostgreSQL's -2 comes as 2046.
  encoding = {Encoding::kDecimalBytes, type.scale};
  if (type.scale < 0 || type.scale > kScaleOfNegatives) return arrow::decimal128(kMostDigits, 0);
  if (type.digits < 1 || std::max(type.digits, type.scale) > kMostDigits) return arrow::utf8();
  return arrow::decimal128(std::max(type.digits, type.scale), type.scale);
}

EventType LogicalTypeOf(const json& schema, Encoding& encoding) {
  const json name = schema.value("name", json());
  if (!name.is_string()) return nullptr;
  return ConnectType{name, Parameter(schema, "scale", 0),
                     Parameter(schema, "connect.decimal.precision", ConnectType().digits)}
      .ToArrow(encoding);
}

EventType TypeOfSchema(const json& schema, Encoding& encoding, int depth) {
  if (depth > avro::kMaxNesting) throw std::invalid_argument("it nests too deeply");
  if (EventType logical = LogicalTypeOf(schema, encoding)) return logical;
  const std::string type = schema.at("type");
  if (type == "array") return arrow::list(TypeOfSchema(schema.at("items"), encoding, depth + 1));
  // Within a struct or a map, what has an encoding is kept as it is written.
  const auto as_written = [&](json inner) {
    inner.erase("name");
    Encoding ignored;
    return TypeOfSchema(inner, ignored, depth + 1);
  };
  if (type == "map") return arrow::map(arrow::utf8(), as_written(schema.at("values")));
  if (type == "struct") {
    arrow::FieldVector fields;
    for (const json& field : schema.at("fields"))
      fields.push_back(arrow::field(field.at("field"), as_written(field)));
    return arrow::struct_(fields);
  }
  if (type == "int8" || type == "int16" || type == "int32") return arrow::int32();
  if (type == "float" || type == "float32") return arrow::float32();
  if (type == "double" || type == "float64") return arrow::float64();
  if (type == "int64") return arrow::int64();
  return type == "boolean" ? arrow::boolean() : (type == "bytes" ? arrow::binary() : arrow::utf8());
}

Result<std::string> DecimalText(std::string_view base64, int scale) {
  const std::optional<std::string> digits =
      DecimalDigits(Base64Decode(Unescaped(Unquoted(base64))).value_or(""), scale);
  if (digits) return *digits;
  return InvalidInput(Quoted(Unquoted(base64)), " is not a decimal in base64; correct the value");
}

void AddColumn(const json& column, EventSchema& schema) {
  const std::string name = column.at("field");
  const std::string key = input::KeyOfName(name);
  schema.fields.push_back(arrow::field(name, TypeOfSchema(column, schema.encodings[key], 0)));
  const json optional = column.value("optional", json());
  if (optional == true) schema.optional.insert(key);
  if (optional == false || !column.value("default", json()).is_null()) schema.defaulted.insert(key);
}

// `add` gets the parsed text, and the result to fill in.
template <typename Add>
Result<EventSchema> ParseConnectSchema(std::string_view text, const char* of_what, const Add& add) {
  try {
    const auto within_limit = [](int depth, json::parse_event_t, const json&) {
      if (depth > 4 * avro::kMaxNesting) throw std::invalid_argument("it nests too deeply");
      return true;
    };
    EventSchema schema;
    add(json::parse(text, within_limit), schema);
    return schema;
  } catch (const std::exception& error) {
    return InvalidInput("its schema is not that of ", of_what, " (", error.what(), ")");
  }
}

Status AppendNested(std::string_view value, Encoding encoding, std::string& out) {
  JsonMembers parts;
  const bool may_be_decimal = value.find("\"scale\"") != std::string_view::npos;
  if (may_be_decimal || encoding.kind != Encoding::kPlain) ARROW_RETURN_NOT_OK(parts.Parse(value));
  const std::optional<int> scale = ParseNumber<int>(parts["scale"]);
  if (parts.all().size() == 2 && scale && parts["value"].starts_with('"')) {
    ARROW_ASSIGN_OR_RAISE(const std::string text, DecimalText(parts["value"], *scale));
    out.append("\"").append(text).append("\"");
  } else if (value[0] == '[' && !parts.all().empty() && !parts.all()[0].value.starts_with('[')) {
    for (const auto& item : parts.all()) {
      out += &item == parts.all().data() ? '[' : ',';
      ARROW_RETURN_NOT_OK(
          AppendDecoded(item.value, item.value.starts_with('[') ? Encoding() : encoding, out));
    }
    out += ']';
  } else {
    std::ranges::replace_copy(value, std::back_inserter(out), '\n', ' ');
  }
  return Status::OK();
}

}  // namespace

EventType ConnectType::ToArrow(Encoding& encoding) const {
  if (!name.starts_with("io.debezium.") && !name.starts_with("org.apache.kafka.connect.data."))
    return nullptr;
  const std::string_view word = std::string_view(name).substr(name.rfind('.') + 1);
  const int fraction = word.starts_with("Micro") ? 6 : (word.starts_with("Nano") ? 9 : 3);
  if (word == "Decimal") return DecimalTypeOf(*this, encoding);
  if (word == "Date" || word == "IsoDate") {
    encoding = {Encoding::kDays};
    return arrow::date32();
  }
  if (word.ends_with("Timestamp")) {
    encoding = {Encoding::kTimestamp, fraction};
    return arrow::timestamp(arrow::TimeUnit::MICRO, "UTC");
  }
  if (word.ends_with("Time")) encoding = {Encoding::kTimeOfDay, fraction};
  return word.ends_with("Time") || word == "VariableScaleDecimal" ? arrow::utf8() : nullptr;
}

Result<EventSchema> EventSchema::Parse(std::string_view text) {
  return ParseConnectSchema(text, "a Debezium event of a relational table",
                            [](const json& envelope, EventSchema& schema) {
                              for (const json& part : envelope.value("fields", json::array())) {
                                if (part.at("field") != "after") continue;
                                for (const json& column : part.at("fields"))
                                  AddColumn(column, schema);
                              }
                            });
}

Result<EventSchema> EventSchema::ParseRow(std::string_view text) {
  return ParseConnectSchema(text, "Kafka Connect's data", [](json row, EventSchema& schema) {
    if (row.at("type") == "struct") {
      for (const json& column : row.at("fields")) AddColumn(column, schema);
    } else {
      row["field"] = "";
      AddColumn(row, schema);
    }
  });
}

Encoding EncodingFor(const arrow::Field& field) {
  const arrow::DataType* type = field.type().get();
  if (type->id() == arrow::Type::LIST) type = type->field(0)->type().get();
  if (type->id() == arrow::Type::DATE32) return {Encoding::kDays};
  if (type->id() == arrow::Type::DECIMAL128) return {Encoding::kDecimalOrText, ScaleOf(*type)};
  if (type->id() != arrow::Type::TIMESTAMP) return {};
  // Debezium chooses the unit by the column's digits.
  const auto digits = ParseNumber<int>(
      field.HasMetadata() ? field.metadata()->Get(input::kDeclaredDigitsKey).ValueOr("") : "");
  if (!digits) return {Encoding::kTimestampOfNoUnit};
  return {Encoding::kTimestamp, *digits <= 3 ? 3 : (*digits <= 6 ? 6 : 9)};
}

std::optional<Encoding::Kind> DecimalKindOf(std::string_view value) {
  if (!value.starts_with('"')) return std::nullopt;
  const std::string_view text = Unquoted(value);
  const bool is_digits = text.find_first_not_of("0123456789") == std::string_view::npos;
  if (is_digits && text.size() % 4 == 0) return std::nullopt;
  return Base64Decode(Unescaped(text)) ? Encoding::kDecimalBytes : Encoding::kPlain;
}

Status AppendDecoded(std::string_view value, Encoding encoding, std::string& out) {
  if (value.starts_with('[') || value.starts_with('{')) return AppendNested(value, encoding, out);
  const bool is_text = value.starts_with('"');
  if (encoding.kind == Encoding::kDecimalOrText && is_text) {
    const std::optional<Encoding::Kind> kind = DecimalKindOf(value);
    if (!kind) {
      return InvalidInput(
          value, " may be digits or base64, and no other value tells; ",
          "turn on the schemas of the converter, or ingest it along with more events");
    }
    encoding.kind = *kind;
  }
  if (encoding.kind == Encoding::kTimestampOfNoUnit && !is_text && value != "null") {
    return InvalidInput("an event without a schema does not say what ", Quoted(value),
                        " counts; give the column's digits, ", "as in ",
                        Option("schema", "NAME timestamp(3)"),
                        " for milliseconds and timestamp(6) for microseconds");
  }
  std::string text;
  if (value == "null") encoding.kind = Encoding::kPlain;
  if (encoding.kind == Encoding::kDecimalBytes && is_text) {
    ARROW_ASSIGN_OR_RAISE(text, DecimalText(value, encoding.scale));
    out += text;
    return Status::OK();
  }
  if (encoding.kind == Encoding::kDays) text = DateText(value);
  if (encoding.kind == Encoding::kTimestamp || encoding.kind == Encoding::kTimestampOfNoUnit) {
    text = TimestampText(value, encoding.scale);
    if (encoding.is_cut) text = CutToMicros(std::move(text));
  }
  if (const auto ticks =
          encoding.kind == Encoding::kTimeOfDay ? ParseNumber<int64_t>(value) : std::nullopt)
    text = ClockText(*ticks, encoding.scale);
  text.empty() ? out.append(value) : out.append("\"").append(text).append("\"");
  return Status::OK();
}

Placeholder::Placeholder(const std::string& given)
    : text_(given.empty() ? kDebeziumPlaceholder : given) {
  const std::string& text = text_;
  const json map = {{text, text}};
  const std::vector<int8_t> bytes(text.begin(), text.end());
  for (const json& form : {json(text), json(Base64Encode(text)), json::array({text}),
                           json::array({Base64Encode(text)}), json(bytes), map, json(map.dump())}) {
    forms_.insert(form.dump());
  }
  if (text == kDebeziumPlaceholder) forms_.insert(json::array({kPlaceholderUuid}).dump());
  map_text_ = map.dump();
}

bool Placeholder::Is(std::string_view value) const {
  constexpr size_t kMostBytesForByte = 32;
  if (value.size() < text_.size() || value.size() > kMostBytesForByte * (text_.size() + 1))
    return false;
  if (value[0] == '"' || forms_.contains(value)) return forms_.contains(value);
  std::string compact(value);
  std::erase_if(compact, [](char c) { return c >= 0 && c <= ' '; });
  return forms_.contains(compact);
}

bool Placeholder::IsAt(const arrow::ArraySpan& column, int64_t row) const {
  using arrow::Type;
  const Type::type id = column.type->id();
  if (IsNullAt(column, row)) return false;
  if (id == Type::STRING || id == Type::BINARY)
    return Strings(column)[row] == text_ || Strings(column)[row] == map_text_;
  if (id != Type::LIST && id != Type::MAP) return false;
  const int32_t first = column.GetValues<int32_t>(1)[row];
  const int32_t count = column.GetValues<int32_t>(1)[row + 1] - first;
  const arrow::ArraySpan& items = column.child_data[0];
  if (id == Type::MAP) return count == 1 && IsAt(items.child_data[0], items.offset + first);
  const std::vector<int8_t> bytes(text_.begin(), text_.end());
  if (items.type->id() == Type::INT32)
    return std::ranges::equal(std::span(items.GetValues<int32_t>(1) + first, count), bytes);
  if (items.type->id() == Type::INT64)
    return std::ranges::equal(std::span(items.GetValues<int64_t>(1) + first, count), bytes);
  return count == 1 && (IsAt(items, first) || (items.type->id() == Type::STRING &&
                                               Strings(items)[first] == kPlaceholderUuid));
}

}  // namespace weir::ingest
