#include "ingest/cdc/debezium_values.h"

#include <arrow/type.h>
#include <arrow/util/key_value_metadata.h>

#include <format>
#include <nlohmann/json.hpp>

#include "base/text.h"
#include "base/time.h"
#include "codec/avro/schema.h"
#include "columns/arrays.h"
#include "input/types/column_plan.h"
#include "input/types/shape_guess.h"

namespace weir::ingest {
namespace {

using nlohmann::json;
using EventType = std::shared_ptr<arrow::DataType>;

// PostgreSQL's infinities become the ends of the calendar that most engines have.
constexpr const char* kFirstDay = "0001-01-01";
constexpr const char* kLastDay = "9999-12-31";

int Parameter(const json& schema, const char* name, int otherwise) {
  const json text = schema.value("parameters", json::object()).value(name, json());
  return text.is_number_integer()
             ? text.get<int>()
             : ParseNumber<int>(text.is_string() ? text.get<std::string>() : "")
                   .value_or(otherwise);
}

EventType DecimalTypeOf(const json& schema, Encoding& encoding) {
  constexpr int kMostDigits = arrow::Decimal128Type::kMaxPrecision;
  constexpr int kScaleOfNegatives = 1024;  // PostgreSQL's -2 comes as 2046.
  encoding = {Encoding::kDecimalBytes, Parameter(schema, "scale", 0)};
  const int digits = Parameter(schema, "connect.decimal.precision", kMostDigits);
  if (encoding.scale < 0 || encoding.scale > kScaleOfNegatives)
    return arrow::decimal128(kMostDigits, 0);
  if (digits < 1 || std::max(digits, encoding.scale) > kMostDigits) return arrow::utf8();
  return arrow::decimal128(std::max(digits, encoding.scale), encoding.scale);
}

// Null unless the schema names a logical type that we know.
EventType LogicalTypeOf(const json& schema, Encoding& encoding) {
  const json full_name = schema.value("name", json());
  const std::string name = full_name.is_string() ? full_name.get<std::string>() : "";
  if (!name.starts_with("io.debezium.") && !name.starts_with("org.apache.kafka.connect.data."))
    return nullptr;
  const std::string_view word = std::string_view(name).substr(name.rfind('.') + 1);
  const int scale = word.starts_with("Micro") ? 6 : (word.starts_with("Nano") ? 9 : 3);
  if (word == "Decimal") return DecimalTypeOf(schema, encoding);
  if (word == "Date" || word == "IsoDate") {
    encoding = {Encoding::kDays};
    return arrow::date32();
  }
  if (word.ends_with("Timestamp")) {
    encoding = {Encoding::kTimestamp, scale};
    return arrow::timestamp(arrow::TimeUnit::MICRO, "UTC");
  }
  if (word.ends_with("Time")) encoding = {Encoding::kTimeOfDay, scale};
  return word.ends_with("Time") || word == "VariableScaleDecimal" ? arrow::utf8() : nullptr;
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

// From big-endian two's complement, in base64.
Result<std::string> DecimalText(std::string_view value, int scale) {
  constexpr size_t kMostBytes = 4096;
  constexpr int kMostScale = 16'383;
  std::optional<std::string> bytes = Base64Decode(Unescaped(Unquoted(value)));
  if (!bytes || bytes->empty() || bytes->size() > kMostBytes ||
      std::abs(int64_t{scale}) > kMostScale)
    return InvalidInput(Quoted(Unquoted(value)), " is not a decimal in base64; correct the value");
  const bool is_negative = ((*bytes)[0] & 0x80) != 0;
  std::string digits;  // The lowest first.
  const auto multiply_add = [&](int factor, int carry) {
    for (size_t i = 0; i < digits.size() || carry > 0; ++i, carry /= 10) {
      if (i == digits.size()) digits += '0';
      carry += (digits[i] - '0') * factor;
      digits[i] = static_cast<char>('0' + (carry % 10));
    }
  };
  for (const char byte : *bytes)
    multiply_add(256, static_cast<uint8_t>(is_negative ? ~byte : byte));
  if (is_negative) multiply_add(1, 1);
  if (scale < 0 && !digits.empty()) digits.insert(0, -scale, '0');
  digits.resize(std::max<size_t>(digits.size(), std::max(scale, 0) + 1), '0');
  if (scale > 0) digits.insert(scale, ".");
  if (is_negative) digits += '-';
  std::ranges::reverse(digits);
  return digits;
}

int64_t PowerOfTen(int exponent) {
  int64_t power = 1;
  for (int i = 0; i < exponent; ++i) power *= 10;
  return power;
}

// With six digits of a fraction, unless it needs nine. Its hours may pass 24, as MySQL's do.
std::string ClockText(int64_t ticks, int scale) {
  const auto per_second = static_cast<uint64_t>(PowerOfTen(scale));
  const uint64_t size = ticks < 0 ? -static_cast<uint64_t>(ticks) : ticks;
  const uint64_t seconds = size / per_second;
  std::string text =
      std::format("{}{:02}:{:02}:{:02}.{:09}", ticks < 0 ? "-" : "", seconds / 3600,
                  seconds / 60 % 60, seconds % 60, size % per_second * PowerOfTen(9 - scale));
  if (text.ends_with("000")) text.resize(text.size() - 3);
  return text;
}

std::string TimestampText(std::string_view value, int scale) {
  constexpr int64_t kInfinityInMillis = 9'223'372'036'825'200;
  const std::optional<int64_t> ticks = ParseNumber<int64_t>(value);
  const int64_t infinity = scale == 3 ? kInfinityInMillis : kInfinityInMillis * 1000;
  if (value == "\"infinity\"" || (ticks && *ticks >= infinity))
    return Concat(kLastDay, "T23:59:59.999999Z");
  if (value == "\"-infinity\"" || (ticks && *ticks <= -infinity))
    return Concat(kFirstDay, "T00:00:00Z");
  if (!ticks) return std::string(Unquoted(value).substr(Unquoted(value).starts_with('+') ? 1 : 0));
  const int64_t per_day = 86'400 * PowerOfTen(scale);
  return DayToText(FloorDivide(*ticks, per_day)) + "T" +
         ClockText(FloorRest(*ticks, per_day), scale) + "Z";
}

std::string CutToMicros(std::string timestamp) {
  constexpr size_t kMicroDigits = 6;
  const size_t point = timestamp.find('.');
  if (point == std::string::npos) return timestamp;
  const size_t end =
      std::min(timestamp.find_first_not_of("0123456789", point + 1), timestamp.size());
  const size_t cut = std::min(point + 1 + kMicroDigits, end);
  return timestamp.erase(cut, end - cut);
}

std::string DateText(std::string_view value) {
  const std::optional<int32_t> days = ParseNumber<int32_t>(value);
  if (!days) return std::string(Unquoted(value).substr(0, Unquoted(value).find('Z')));
  // What overflows make of the infinities, in a snapshot and in the log.
  if (*days == -622'191'234 || *days == -2'147'472'692) return kLastDay;
  return *days == -625'821'272 || *days == -2'147'472'691 ? kFirstDay : DayToText(*days);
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

Result<EventSchema> EventSchema::Parse(std::string_view text) {
  try {
    const auto within_limit = [](int depth, json::parse_event_t, const json&) {
      if (depth > 4 * avro::kMaxNesting) throw std::invalid_argument("it nests too deeply");
      return true;
    };
    const json envelope = json::parse(text, within_limit);
    EventSchema schema;
    for (const json& part : envelope.value("fields", json::array())) {
      if (part.at("field") != "after") continue;
      for (const json& column : part.at("fields")) {
        const std::string name = column.at("field");
        schema.fields.push_back(
            arrow::field(name, TypeOfSchema(column, schema.encodings[input::KeyOfName(name)], 0)));
        const json optional = column.value("optional", json());
        if (optional == true) schema.optional.insert(input::KeyOfName(name));
        if (optional == false || !column.value("default", json()).is_null())
          schema.defaulted.insert(input::KeyOfName(name));
      }
    }
    return schema;
  } catch (const std::exception& error) {
    return InvalidInput("its schema is not that of a Debezium event of a relational table (",
                        error.what(), ")");
  }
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
    : least_size_(given.empty() ? kDebeziumPlaceholder.size() : given.size()) {
  const std::string text = given.empty() ? std::string(kDebeziumPlaceholder) : given;
  const json map = {{text, text}};
  const std::vector<int8_t> bytes(text.begin(), text.end());
  for (const json& form : {json(text), json(Base64Encode(text)), json::array({text}),
                           json::array({Base64Encode(text)}), json(bytes), map, json(map.dump())}) {
    forms_.insert(form.dump());
  }
  // In an array of UUIDs, the placeholder is made from the text by MD5.
  if (text == kDebeziumPlaceholder) forms_.insert(R"(["b68a35a7-17ad-35b3-af2a-ae46edb4545a"])");
}

bool Placeholder::Is(std::string_view value) const {
  constexpr size_t kMostBytesForByte = 32;
  if (value.size() < least_size_ || value.size() > kMostBytesForByte * (least_size_ + 1))
    return false;
  if (value[0] == '"' || forms_.contains(value)) return forms_.contains(value);
  std::string compact(value);
  std::erase_if(compact, [](char c) { return c >= 0 && c <= ' '; });
  return forms_.contains(compact);
}

}  // namespace weir::ingest
