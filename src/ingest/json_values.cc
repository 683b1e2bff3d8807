#include "ingest/json_values.h"

#include <arrow/array/builder_binary.h>
#include <arrow/array/builder_nested.h>
#include <simdjson.h>

#include "avro/schema.h"
#include "base/text.h"
#include "format/table_schema.h"
#include "ingest/text_window.h"

// simdjson reports bad JSON by throwing, and WithDocument catches it.
namespace weir {
namespace {

using arrow::Type;
using simdjson::ondemand::json_type;
using Value = simdjson::ondemand::value;

static_assert(TextWindow::kPadding >= simdjson::SIMDJSON_PADDING);

template <typename Use>
Status WithDocument(std::string_view padded, const Use& use) {
  thread_local simdjson::ondemand::parser kept;
  simdjson::ondemand::parser own;
  simdjson::ondemand::parser& parser = padded.size() > kSmallJsonBytes ? own : kept;
  try {
    simdjson::ondemand::document document =
        parser.iterate(padded.data(), padded.size(), padded.size() + TextWindow::kPadding);
    ARROW_RETURN_NOT_OK(use(document.get_value().value()));
    if (document.at_end()) return Status::OK();
    return InvalidInput("more follows the JSON value; put each row on a line of its own");
  } catch (const simdjson::simdjson_error& error) {
    return InvalidInput("it is not one whole JSON object (", error.what(),
                        "); is the file cut short, or a row spread over several lines?");
  }
}

template <typename Use>
Status WithRow(std::string_view padded, const Use& use) {
  return WithDocument(padded, [&](Value row) {
    if (row.type() == json_type::object) return use(row);
    return InvalidInput("it is not a JSON object; put one object on each line");
  });
}

std::string_view ScalarText(Value& value) {
  const json_type type = value.type();
  if (type == json_type::string) return value.get_string();
  if (type == json_type::boolean) return value.get_bool().value() ? "true" : "false";
  // Numbers stay text, so that no digit is lost on the way to a decimal.
  const std::string_view token = Trim(value.raw_json_token());
  if (!ParseNumber<double>(token)) throw simdjson::simdjson_error(simdjson::NUMBER_ERROR);
  return token;
}

Status InColumn(std::string_view name, const Status& status) {
  return status.ok() ? status : At(Concat("column ", name), status);
}

Status Observe(Value value, ShapeGuess& guess, int depth) {
  if (value.is_null()) return Status::OK();
  if (depth > avro::kMaxNesting + 1) {
    return InvalidInput("it nests more than ", avro::kMaxNesting, " levels deep; flatten it");
  }
  const json_type type = value.type();
  if (type == json_type::object) {
    if (ShapeGuess* object = guess.AsObject()) {
      for (auto member : value.get_object()) {
        const std::string_view name = member.unescaped_key();
        ARROW_RETURN_NOT_OK(
            InColumn(name, Observe(member.value(), object->Field(name), depth + 1)));
      }
      return Status::OK();
    }
  } else if (type == json_type::array) {
    if (ShapeGuess* item = guess.AsArrayItem()) {
      for (auto element : value.get_array()) {
        ARROW_RETURN_NOT_OK(Observe(element.value(), *item, depth + 1));
      }
      return Status::OK();
    }
  } else if (TypeGuess* scalar = guess.AsScalar()) {
    scalar->Observe(ScalarText(value), type == json_type::string
                                           ? TypeGuess::kDate | TypeGuess::kTimestamp
                                           : TypeGuess::kAny);
    return Status::OK();
  }
  return InvalidInput("it mixes objects, arrays and plain values; give it one shape");
}

void CollectPaths(Value object, const std::string& prefix, int depth,
                  std::vector<std::string>& paths) {
  for (auto member : object.get_object()) {
    paths.push_back(prefix + std::string(member.unescaped_key().value()));
    Value value = member.value();
    if (value.type() == json_type::object && depth < avro::kMaxNesting) {
      CollectPaths(value, paths.back() + ".", depth + 1, paths);
    }
  }
}

enum class Others : uint8_t { kRefuse, kIgnoreMetaColumns, kIgnore };

Status Append(Value value, const arrow::DataType& type, arrow::ArrayBuilder& builder,
              Others others = Others::kRefuse);

Status AppendStruct(Value value, const arrow::StructType& type, Others others,
                    arrow::StructBuilder& builder) {
  const int64_t row = builder.length();
  ARROW_RETURN_NOT_OK(builder.Append());
  const Others inner = others == Others::kIgnore ? others : Others::kRefuse;
  int index = -1;
  for (auto member : value.get_object()) {
    const std::string_view name = member.unescaped_key();
    // Members nearly always come in the same order.
    const bool is_next = ++index < type.num_fields() && type.field(index)->name() == name;
    if (!is_next) index = type.GetFieldIndex(std::string(name));
    if (index < 0) {
      if (others == Others::kIgnore || (others != Others::kRefuse && IsMetaColumn(name))) continue;
      return InvalidInput(Quoted(name), " is not in the table; drop or rename it");
    }
    arrow::ArrayBuilder& field = *builder.field_builder(index);
    if (field.length() > row) return InvalidInput(Quoted(name), " occurs twice; drop one");
    ARROW_RETURN_NOT_OK(
        InColumn(name, Append(member.value(), *type.field(index)->type(), field, inner)));
  }
  for (int i = 0; i < type.num_fields(); ++i) {
    arrow::ArrayBuilder& field = *builder.field_builder(i);
    if (field.length() == row) ARROW_RETURN_NOT_OK(field.AppendNull());
  }
  return Status::OK();
}

Status AppendMap(Value value, const arrow::MapType& type, arrow::MapBuilder& builder) {
  ARROW_RETURN_NOT_OK(builder.Append());
  for (auto member : value.get_object()) {
    ARROW_RETURN_NOT_OK(
        AppendParsed(member.unescaped_key(), *type.key_type(), *builder.key_builder()));
    ARROW_RETURN_NOT_OK(Append(member.value(), *type.item_type(), *builder.item_builder()));
  }
  return Status::OK();
}

Status AppendList(Value value, const arrow::DataType& type, arrow::ListBuilder& builder) {
  ARROW_RETURN_NOT_OK(builder.Append());
  for (auto element : value.get_array()) {
    ARROW_RETURN_NOT_OK(Append(element.value(), *type.field(0)->type(), *builder.value_builder()));
  }
  return Status::OK();
}

Status Append(Value value, const arrow::DataType& type, arrow::ArrayBuilder& builder,
              Others others) {
  if (value.is_null()) return builder.AppendNull();
  const json_type kind = value.type();
  if (kind != json_type::object && kind != json_type::array) {
    return AppendParsed(ScalarText(value), type, builder);
  }
  if (kind == json_type::array && type.id() == Type::LIST) {
    return AppendList(value, type, static_cast<arrow::ListBuilder&>(builder));
  }
  if (kind == json_type::object && type.id() == Type::MAP) {
    return AppendMap(value, static_cast<const arrow::MapType&>(type),
                     static_cast<arrow::MapBuilder&>(builder));
  }
  if (kind == json_type::object && type.id() == Type::STRUCT) {
    return AppendStruct(value, static_cast<const arrow::StructType&>(type), others,
                        static_cast<arrow::StructBuilder&>(builder));
  }
  return InvalidInput("it is ", type, " and cannot take an ",
                      kind == json_type::array ? "array" : "object", "; correct the value");
}

}  // namespace

Status ObserveJsonRow(std::string_view padded, ShapeGuess& row) {
  return WithRow(padded, [&](Value object) { return Observe(object, row, 0); });
}

Result<std::vector<std::string>> JsonMemberPaths(std::string_view padded) {
  std::vector<std::string> paths;
  ARROW_RETURN_NOT_OK(WithRow(padded, [&](Value object) {
    CollectPaths(object, "", 0, paths);
    return Status::OK();
  }));
  return paths;
}

Status AppendJsonRow(std::string_view padded, const arrow::StructType& row_type, bool ignore_others,
                     arrow::StructBuilder& builder) {
  const Others others = ignore_others ? Others::kIgnore : Others::kIgnoreMetaColumns;
  return WithRow(padded, [&](Value row) { return AppendStruct(row, row_type, others, builder); });
}

Status AppendJsonText(std::string_view text, const arrow::DataType& type,
                      arrow::ArrayBuilder& builder) {
  const simdjson::padded_string padded(text);
  return WithDocument(padded, [&](Value value) { return Append(value, type, builder); });
}

}  // namespace weir
