#include "base/text.h"
#include "codec/avro/schema.h"
#include "input/text/json_document.h"
#include "input/text/text_records.h"

namespace weir::input {
namespace {

// The text of a value that is neither a string nor nested. Numbers stay text, so that no digit is
// lost on the way to a decimal. Python writes NaN and Infinity bare.
std::string_view LiteralOf(JsonValue& value) {
  const std::string_view token = Trim(value.raw_json_token());
  if (token == "true" || token == "false") return token;
  const bool is_integer = std::ranges::all_of(token, [](char c) { return c >= '0' && c <= '9'; });
  double number = 0;
  const char* end = token.data() + token.size();
  if (token.empty() || (!is_integer && std::from_chars(token.data(), end, number).ptr != end))
    throw simdjson::simdjson_error(simdjson::NUMBER_ERROR);
  return token;
}

bool IsJsonNull(JsonValue& value, JsonType type) {
  return type == JsonType::null && Trim(value.raw_json_token()) == "null";
}

Status InColumn(std::string_view name, const Status& status) {
  return status.ok() ? status : At(Concat("column ", name), status);
}

// A value of another shape than before is left for the reader to refuse.
Status Observe(JsonValue value, ShapeGuess& guess, const Whereabouts& where, int depth) {
  const JsonType type = value.type();
  if (IsJsonNull(value, type)) return Status::OK();
  if (depth > avro::kMaxNesting + 1) {
    return InvalidInput("it nests more than ", avro::kMaxNesting, " levels deep; flatten it");
  }
  if (type == JsonType::object) {
    if (guess.AsObject() == nullptr) return Status::OK();
    for (simdjson::ondemand::field member : value.get_object()) {
      const std::string_view name = NameOfMember(member);
      ShapeGuess* field = guess.Field(name);
      if (field != nullptr)
        ARROW_RETURN_NOT_OK(InColumn(name, Observe(member.value(), *field, where, depth + 1)));
    }
  } else if (type == JsonType::array) {
    ShapeGuess* item = guess.AsArrayItem();
    if (item == nullptr) return Status::OK();
    for (auto element : value.get_array())
      ARROW_RETURN_NOT_OK(Observe(element.value(), *item, where, depth + 1));
  } else if (TypeGuess* scalar = guess.AsScalar()) {
    type == JsonType::string ? scalar->Observe(value.get_string(), Written::kJsonString, where)
                             : scalar->Observe(LiteralOf(value), Written::kJsonLiteral, where);
  }
  return Status::OK();
}

Status AppendValue(JsonValue value, TextColumn& column);

Status AppendStruct(JsonValue value, TextColumn& column) {
  const ColumnPlan& plan = column.plan();
  std::vector<TextColumn>& fields = column.children();
  const int64_t row = column.length();
  size_t given = 0;
  int index = -1;
  for (simdjson::ondemand::field member : value.get_object()) {
    const std::string_view name = NameOfMember(member);
    // Members nearly always come in the same order.
    if (++index >= std::ssize(fields) || plan.children[index].spelling != name) {
      index = plan.FindChild(name);
      if (index >= 0) ARROW_RETURN_NOT_OK(plan.children[index].CheckSpelling(name));
    }
    if (index < 0) {
      if (plan.takes_just_its_fields && !plan.unseen_names.Has(name)) continue;
      return InvalidInput(Quoted(name), " is not in the table; drop or rename it");
    }
    TextColumn& field = fields[index];
    if (field.length() > row)
      return InvalidInput("column ", field.plan().name, " occurs twice; drop one");
    ARROW_RETURN_NOT_OK(InColumn(name, AppendValue(member.value(), field)));
    field.was_given = true;
    ++given;
  }
  for (auto field = fields.begin(); given < fields.size() && field != fields.end(); ++field) {
    if (field->length() > row) continue;
    if (plan.takes_just_its_fields) {
      return InvalidInput("it lacks ", field->plan().path, ", which other lines have; ",
                          "give all lines of a delete the same columns");
    }
    field->AppendMissing();
  }
  return Status::OK();
}

Status AppendParts(JsonValue value, JsonType type, TextColumn& column) {
  const arrow::Type::type id = column.type_id();
  if (type == JsonType::object && id == arrow::Type::STRUCT) return AppendStruct(value, column);
  if (type == JsonType::object && id == arrow::Type::MAP) {
    for (simdjson::ondemand::field member : value.get_object()) {
      column.children()[0].Append(NameOfMember(member), Written::kJsonString);
      ARROW_RETURN_NOT_OK(AppendValue(member.value(), column.children()[1]));
    }
    return Status::OK();
  }
  if (type == JsonType::array && id == arrow::Type::LIST) {
    for (auto element : value.get_array())
      ARROW_RETURN_NOT_OK(AppendValue(element.value(), column.children()[0]));
    return Status::OK();
  }
  return InvalidInput("it is ", *column.plan().form.type, " and cannot take an ",
                      type == JsonType::array ? "array" : "object",
                      column.plan().form.is_guessed
                          ? "; give it one shape, or make it a string with " + Option("schema")
                          : "; correct the value");
}

Status AppendValue(JsonValue value, TextColumn& column) {
  const JsonType type = value.type();
  std::string_view text;
  if (type == JsonType::string) {
    text = value.get_string();
  } else if (IsJsonNull(value, type)) {
    column.AppendNull();
    return Status::OK();
  } else if (type != JsonType::object && type != JsonType::array) {
    text = LiteralOf(value);
  } else if (column.type_id() == arrow::Type::STRING && !column.plan().form.is_guessed) {
    text = Trim(value.raw_json().value());
  } else {
    ARROW_RETURN_NOT_OK(AppendParts(value, type, column));
    column.EndNested();
    return Status::OK();
  }
  return column.Append(text,
                       type == JsonType::string ? Written::kJsonString : Written::kJsonLiteral)
             ? Status::OK()
             : column.Refusal(text);
}

class JsonRecords : public TextRecords {
 public:
  JsonRecords(const TextBlock& block, Unwrapper unwrap, MemoryBudget& budget)
      : rest_(block.text),
        framing_(block.layout->json),
        unwrap_(std::move(unwrap)),
        parser_memory_(budget) {}

  bool Next() override {
    const std::optional<std::string_view> record = TakeJsonRecord(rest_, framing_);
    record_ = record.value_or("");
    return record.has_value();
  }

  std::string_view text() const override { return record_; }

  Status Observe(ShapeGuess& row, const Whereabouts& where) override {
    return ForEachRow([&](JsonValue object) { return input::Observe(object, row, where, 0); });
  }

  Result<std::vector<const ColumnPlan*>> ColumnsOf(const ColumnPlan& row) const override {
    std::vector<const ColumnPlan*> all;
    all.reserve(row.children.size());
    for (const ColumnPlan& column : row.children) all.push_back(&column);
    return all;
  }

  Status AppendTo(TextColumn& rows, const Whereabouts& /*where*/) override {
    return ForEachRow([&](JsonValue object) { return AppendValue(object, rows); });
  }

 private:
  template <typename Visit>
  Status ForEachRow(const Visit& visit) {
    if (record_.size() > kSmallJsonBytes || parser_memory_.bytes() > 0) {
      // simdjson's index and its copy of the strings, and the unwrapped rows.
      const int64_t copies = record_.size() > kSmallJsonBytes ? (unwrap_ ? 5 : 3) : 0;
      ARROW_RETURN_NOT_OK(parser_memory_.Resize(copies * std::ssize(record_)));
      unwrapped_ = std::string();
    }
    if (!unwrap_) return WithJsonObject(record_, visit);
    unwrapped_.clear();
    ARROW_RETURN_NOT_OK(unwrap_(record_, unwrapped_));
    const size_t size = unwrapped_.size();
    unwrapped_.append(TextBlock::kPadding, ' ');
    std::string_view rows(unwrapped_.data(), size);
    while (const auto row = TakeJsonRecord(rows, JsonFraming::kLines))
      ARROW_RETURN_NOT_OK(WithJsonObject(*row, visit));
    return Status::OK();
  }

  std::string_view rest_;
  JsonFraming framing_;
  Unwrapper unwrap_;
  Reservation parser_memory_;
  std::string_view record_;
  std::string unwrapped_;
};

}  // namespace

Status AppendJsonText(std::string_view text, TextColumn& column) {
  const simdjson::padded_string padded(Trim(text));
  return WithJsonDocument(padded, [&](JsonValue value) { return AppendValue(value, column); });
}

std::unique_ptr<TextRecords> JsonRecordsOf(const TextBlock& block, Unwrapper unwrap,
                                           MemoryBudget& budget) {
  return std::make_unique<JsonRecords>(block, std::move(unwrap), budget);
}

}  // namespace weir::input
