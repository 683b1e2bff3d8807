#include "input/text/text_column.h"

#include "base/arrow_internal.h"
#include "base/text.h"
#include "base/varint.h"
#include "input/types/text_times.h"

namespace weir::input {
namespace {

using arrow::Type;

constexpr int64_t kNanosInDay = 86'400'000'000'000;

int64_t NanosIn(arrow::TimeUnit::type unit) {
  constexpr std::array<int64_t, 4> kNanos = {1'000'000'000, 1'000'000, 1000, 1};
  return kNanos.at(unit);
}

// Whether it starts as a number that is no code does: not as "007", "+1" or "inf".
bool StartsPlainly(std::string_view text) {
  if (text.starts_with('-')) text.remove_prefix(1);
  if (text.empty()) return false;
  return text[0] == '0' ? text.size() == 1 || text[1] == '.' : text[0] >= '1' && text[0] <= '9';
}

// A quick test of whether a double has all digits of the text that it was read from.
bool IsSurelyKept(std::string_view text, double value) {
  constexpr size_t kDigitsOfDouble = 15;
  if (text.size() <= kDigitsOfDouble) return true;
  std::array<char, 32> shortest;  // NOLINT(*-member-init): it is written at once.
  const char* end = std::to_chars(shortest.begin(), shortest.end(), value).ptr;
  return std::string_view(shortest.data(), end) == text && text.find('.') != std::string_view::npos;
}

std::optional<int32_t> DayOf(const TextMoment& moment, DateOrder order) {
  if (order == DateOrder::kDetect && moment.day_first != moment.month_first) return std::nullopt;
  return order == DateOrder::kDayFirst ? moment.day_first : moment.month_first;
}

// A number that JSON has without quotes is no code.
bool CostsDigits(const PlainNumber& number, Written written, const ValueForm& form) {
  const bool may_be_code =
      LooksLikeCode(number.text) ||
      (form.is_identity && (number.is_doubtful || number.text.find('e') != std::string::npos));
  return (may_be_code && written != Written::kJsonLiteral) ||
         (form.type->id() == Type::DOUBLE && !SurvivesAsDouble(number.text));
}

std::string HintFor(std::string_view text, const ColumnPlan& plan) {
  const ValueForm& form = plan.form;
  const Type::type id = form.type->id();
  if (IsSpreadsheetError(text))
    return "it is a spreadsheet's error, so correct the cell, or empty it";
  if (const auto number = ReadNumber(text, form.marks);
      form.keeps_digits && number && CostsDigits(*number, Written::kBare, form)) {
    const bool is_column = !plan.name.empty() && plan.path == plan.name;
    const auto flag = [&](const std::string& type) {
      return is_column ? Option("schema", Concat(plan.name, " ", type))
                       : Concat(Option("schema"), ", as in 'address struct<",
                                plan.name.empty() ? "zip" : plan.name, " ", type,
                                ">' with all of its fields");
    };
    return Concat("its type was guessed from earlier text, and would not keep all of this. If ",
                  "such a value is just a number, say so once with ", flag(form.type->ToString()),
                  "; if not, overwrite the whole table with ", flag("string"));
  }
  if (form.is_guessed)
    return "if the line has units or totals, remove it; if not, give the column a type with " +
           Option("schema");
  if (id == Type::DATE32 || id == Type::TIMESTAMP) {
    const std::optional<TextMoment> moment = ReadMoment(text);
    if (moment && !DayOf(*moment, form.date_order))
      return "correct the value, or " + Option("date_order");
    if (moment)
      return id == Type::DATE32 ? "take the time off" : "take off the digits that are too fine";
    return id == Type::DATE32 ? "write it as 2024-12-31"
                              : "write it as 2024-12-31T23:59:59.123456Z";
  }
  if (id == Type::BINARY || id == Type::FIXED_SIZE_BINARY) return "write it in base64";
  const bool has_other_mark =
      arrow::is_numeric(id) || arrow::is_decimal(id)
          ? !ReadNumber(text, form.marks) &&
                (ReadNumber(text, Marks::kPoint) || ReadNumber(text, Marks::kComma))
          : false;
  if (has_other_mark) return "correct the value, or " + Option("decimal_mark");
  if (!arrow::is_decimal(id) || !ReadNumber(text, form.marks)) return "correct the value";
  return "correct the value, or overwrite the whole table with a wider decimal in " +
         Option("schema");
}

}  // namespace

TextColumn::TextColumn(const ColumnPlan& row, const std::vector<const ColumnPlan*>& fields,
                       arrow::MemoryPool* pool)
    : plan_(row),
      form_(row.form),
      id_(form_.type->id()),
      width_(id_ == Type::BOOL ? 1 : std::max(form_.type->byte_width(), 0)),
      pool_(pool),
      valid_(pool),
      values_(pool),
      text_(pool) {
  children_.reserve(fields.size());
  for (const ColumnPlan* field : fields) children_.emplace_back(*field, pool);
  if (has_offsets()) AppendOffset();
}

TextColumn::TextColumn(const ColumnPlan& plan, arrow::MemoryPool* pool)
    : TextColumn(plan, {}, pool) {
  children_.reserve(plan.children.size());
  for (const ColumnPlan& child : plan.children) children_.emplace_back(child, pool);
}

void TextColumn::AppendOffset() {
  values_.AppendValue(
      static_cast<int32_t>(children_.empty() ? text_.size() : children_[0].valid_.size()));
}

void TextColumn::AppendNull() {
  valid_.AppendValue(false);
  if (id_ == Type::STRUCT) {
    for (TextColumn& field : children_) field.AppendNull();
  } else if (has_offsets()) {
    AppendOffset();
  } else {
    values_.AppendZeros(width_);
  }
}

void TextColumn::AppendMissing() {
  missing_.AppendZeros(valid_.size() - missing_.size());
  missing_.AppendValue(true);
  AppendNull();
}

void TextColumn::EndNested() {
  valid_.AppendValue(true);
  if (has_offsets()) AppendOffset();
}

template <typename T>
bool TextColumn::Store(const std::optional<T>& value) {
  if (!value) return false;
  values_.AppendValue(*value);
  valid_.AppendValue(true);
  return true;
}

bool TextColumn::AppendString(std::string_view text) {
  text_.Append(text);
  values_.AppendValue(static_cast<int32_t>(text_.size()));
  valid_.AppendValue(true);
  return true;
}

std::optional<std::string> TextColumn::PlainOf(std::string_view text, Written written,
                                               NumberFit::Holder needed) const {
  if (form_.is_guessed && written == Written::kJsonString && !IsSpecialNumber(text))
    return std::nullopt;
  std::optional<PlainNumber> number =
      ReadNumber(text, written == Written::kJsonLiteral ? Marks::kPointOnly : form_.marks);
  if (!number || (form_.is_guessed && !NumberFit::Of(number->text).has(needed)) ||
      (form_.is_identity && number->is_doubtful) ||
      (form_.keeps_digits && CostsDigits(*number, written, form_))) {
    return std::nullopt;
  }
  if (number->text.starts_with('+')) number->text.erase(0, 1);
  return std::move(number->text);
}

template <typename Integer>
std::optional<Integer> TextColumn::IntegerOf(std::string_view text, Written written) const {
  if (form_.is_guessed ? written != Written::kJsonString && StartsPlainly(text)
                       : !form_.keeps_digits || StartsPlainly(text)) {
    if (const auto value = ParseNumber<Integer>(text)) return value;
  }
  const std::optional<std::string> plain = PlainOf(text, written, NumberFit::kLong);
  const std::optional<int64_t> value = plain ? PlainToInteger(*plain) : std::nullopt;
  if (!value || !std::in_range<Integer>(*value)) return std::nullopt;
  const auto narrowed = static_cast<Integer>(*value);
  return narrowed;
}

template <typename Float>
std::optional<Float> TextColumn::FloatOf(std::string_view text, Written written) const {
  const bool has_points = written == Written::kJsonLiteral || form_.marks == Marks::kPointOnly ||
                          form_.marks == Marks::kPoint;
  if (has_points && StartsPlainly(text) && text.back() != '.' &&
      (!form_.is_guessed || written != Written::kJsonString)) {
    const auto value = ParseNumber<Float>(text);
    const bool is_checked = form_.is_guessed || form_.keeps_digits;
    if (value && (!is_checked || IsSurelyKept(text, *value)) &&
        (!form_.keeps_digits || text.find('E') == std::string_view::npos))
      return value;
  }
  const std::optional<std::string> plain = PlainOf(text, written, NumberFit::kDouble);
  return plain ? ParseNumber<Float>(*plain) : std::nullopt;
}

std::optional<arrow::Decimal128> TextColumn::DecimalOf(std::string_view text,
                                                       Written written) const {
  const auto& type = static_cast<const arrow::DecimalType&>(*form_.type);
  const std::optional<std::string> plain = PlainOf(text, written, NumberFit::kDecimal);
  if (!plain || (form_.is_guessed && NumberFit::Of(*plain).scale > type.scale()))
    return std::nullopt;
  return PlainToDecimal(*plain, type.precision(), type.scale());
}

std::optional<bool> TextColumn::BooleanOf(std::string_view text, Written written) const {
  const std::optional<BooleanWord> word = ReadBoolean(text);
  if (!word ||
      (form_.is_guessed && (word->kind > form_.booleans || written == Written::kJsonString)))
    return std::nullopt;
  return word->value;
}

std::optional<int32_t> TextColumn::DateOf(std::string_view text) const {
  std::optional<TextMoment> moment = ReadMoment(text);
  if (!moment && !form_.is_guessed && text.size() == 8)
    moment = ReadMoment(Concat(text.substr(0, 4), "-", text.substr(4, 2), "-", text.substr(6)));
  if (!moment || (form_.is_guessed ? moment->has_time : moment->nanos != 0)) return std::nullopt;
  return DayOf(*moment, form_.date_order);
}

std::optional<int64_t> TextColumn::TimestampOf(std::string_view text) const {
  const std::optional<TextMoment> moment = ReadMoment(text);
  const std::optional<int32_t> day = moment ? DayOf(*moment, form_.date_order) : std::nullopt;
  const int64_t unit = NanosIn(static_cast<const arrow::TimestampType&>(*form_.type).unit());
  if (!moment || !day || moment->nanos % unit != 0) return std::nullopt;
  const Int128 value = (static_cast<Int128>(*day) * (kNanosInDay / unit)) + (moment->nanos / unit);
  return value >= INT64_MIN && value <= INT64_MAX ? std::optional<int64_t>(value) : std::nullopt;
}

std::optional<int64_t> TextColumn::TimeOf(std::string_view text) const {
  const std::optional<int64_t> nanos = ReadTimeOfDay(text);
  const int64_t unit = NanosIn(static_cast<const arrow::TimeType&>(*form_.type).unit());
  return nanos && *nanos % unit == 0 ? std::optional(*nanos / unit) : std::nullopt;
}

bool TextColumn::AppendTyped(std::string_view text, Written written) {
  switch (id_) {
    case Type::BOOL:
      return Store(BooleanOf(text, written));
    case Type::INT32:
      return Store(IntegerOf<int32_t>(text, written));
    case Type::INT64:
      return Store(IntegerOf<int64_t>(text, written));
    case Type::FLOAT:
      return Store(FloatOf<float>(text, written));
    case Type::DOUBLE:
      return Store(FloatOf<double>(text, written));
    case Type::DECIMAL128:
      return Store(DecimalOf(text, written));
    case Type::DATE32:
      return Store(DateOf(text));
    case Type::TIMESTAMP:
      return Store(TimestampOf(text));
    case Type::TIME32: {
      const std::optional<int64_t> time = TimeOf(text);
      return time && Store(std::optional<int32_t>(*time));
    }
    case Type::TIME64:
      return Store(TimeOf(text));
    case Type::BINARY:
    case Type::FIXED_SIZE_BINARY: {
      const std::optional<std::string> bytes = Base64Decode(text);
      if (!bytes || id_ == Type::BINARY) return bytes && AppendString(*bytes);
      if (bytes->size() != width_) return false;
      values_.Append(*bytes);
      valid_.AppendValue(true);
      return true;
    }
    default:
      return false;
  }
}

bool TextColumn::Append(std::string_view text, Written written) {
  if (form_.has_no_values && (written != Written::kBare || !Trim(text).empty()) &&
      !IsSpreadsheetError(text))
    return false;
  if (id_ == Type::STRING) return AppendString(text);
  if (!text.empty() && (text.front() <= ' ' || text.back() <= ' ')) text = Trim(text);
  if (AppendTyped(text, written)) return true;
  // Data frames have NaN and NaT for null.
  const bool is_null = id_ == Type::NA || IsNullWord(text) ||
                       (!form_.is_guessed && (text == "NaN" || text == "nan" || text == "NaT"));
  if (is_null) AppendNull();
  return is_null;
}

Status TextColumn::Refusal(std::string_view text) const {
  return InvalidInput("it is ", *form_.type, " and cannot take ", Quoted(text), "; ",
                      HintFor(Trim(text), plan_));
}

void TextColumn::Truncate(int64_t length) {
  valid_.Truncate(length);
  missing_.Truncate(length);
  int64_t parts = length;
  if (has_offsets()) {
    values_.Truncate((length + 1) * sizeof(int32_t));
    parts = reinterpret_cast<const int32_t*>(values_.data())[length];
    text_.Truncate(parts);
  } else {
    values_.Truncate(length * width_);
  }
  for (TextColumn& child : children_) child.Truncate(parts);
}

int64_t TextColumn::NullBytes() const {
  auto bytes = static_cast<int64_t>(1 + (has_offsets() ? sizeof(int32_t) : width_));
  for (const TextColumn& child : children_) bytes += child.NullBytes();
  return bytes;
}

int64_t TextColumn::bytes() const {
  auto bytes = static_cast<int64_t>(valid_.size() + values_.size() + text_.size());
  for (const TextColumn& child : children_) bytes += child.bytes();
  return bytes;
}

bool TextColumn::has_lists() const {
  return arrow::is_list(id_) || id_ == Type::MAP ||
         std::ranges::any_of(children_, &TextColumn::has_lists);
}

Result<ColumnPtr> TextColumn::Finish() {
  const auto to_bits = [&](ByteBuffer& flags) {
    return BytesToBits({flags.data(), flags.size()}, pool_);
  };
  ColumnPtr column = arrow::ArrayData::Make(form_.type, length(), {nullptr},
                                            std::ranges::count(valid_.view(), '\0'));
  if (column->null_count > 0 && id_ != Type::NA)
    ARROW_RETURN_NOT_OK(to_bits(valid_).Value(column->buffers.data()));
  valid_.Clear();
  missing_.Clear();
  arrow::FieldVector fields;
  for (TextColumn& child : children_) {
    ARROW_ASSIGN_OR_RAISE(ColumnPtr part, child.Finish());
    if (child.plan_.is_dropped) continue;
    fields.push_back(arrow::field(child.plan_.name, part->type));
    column->child_data.push_back(std::move(part));
  }
  if (id_ == Type::STRUCT) column->type = arrow::struct_(fields);
  if (id_ == Type::MAP) {
    const int64_t entries = column->child_data[0]->length;
    column->child_data = {arrow::ArrayData::Make(form_.type->field(0)->type(), entries, {nullptr},
                                                 column->child_data, 0)};
  }
  if (id_ == Type::BOOL) {
    ARROW_ASSIGN_OR_RAISE(column->buffers.emplace_back(), to_bits(values_));
    values_.Clear();
  } else if (id_ != Type::STRUCT && id_ != Type::NA) {
    column->buffers.push_back(values_.Finish());
  }
  if (arrow::is_binary_like(id_)) column->buffers.push_back(text_.Finish());
  if (has_offsets()) AppendOffset();
  return column;
}

}  // namespace weir::input
