#include "input/types/declared_column.h"

#include <arrow/array.h>
#include <arrow/type.h>

#include <charconv>
#include <cmath>

#include "base/text.h"
#include "base/time.h"
#include "columns/column_values.h"
#include "input/text/text_column.h"
#include "schema/stored_types.h"
#include "schema/type_conversion.h"

namespace weir::input {
namespace {

using DeclaredType = std::shared_ptr<arrow::DataType>;

template <typename Float>
std::string ShortestDigits(Float value) {
  std::array<char, 400> digits{};  // The least double has 326 without an exponent.
  return {digits.data(),
          std::to_chars(digits.begin(), digits.end(), value, std::chars_format::fixed).ptr};
}

double FloatingAt(const arrow::ArraySpan& column, int64_t row) {
  return column.type->id() == arrow::Type::FLOAT ? column.GetValues<float>(1)[row]
                                                 : column.GetValues<double>(1)[row];
}

// A value as a person would write it, so that 0.1 fits a decimal and 7.0 is 7.
std::string WrittenValue(const arrow::ArraySpan& column, int64_t row,
                         const arrow::DataType& target) {
  constexpr int64_t kMicrosInSecond = 1'000'000;
  std::string text;
  switch (column.type->id()) {
    case arrow::Type::FLOAT:
    case arrow::Type::DOUBLE: {
      const double value = FloatingAt(column, row);
      // The shortest digits of a large float are not those of the integer that it is.
      if (column.type->id() == arrow::Type::FLOAT && !arrow::is_integer(target.id()))
        return ShortestDigits(static_cast<float>(value));
      return ShortestDigits(value);
    }
    case arrow::Type::DECIMAL128:
      text = DecimalAt(column, row).ToIntegerString();
      if (const int scale = ScaleOf(*column.type); scale > 0) {
        const int sign = text.starts_with('-') ? 1 : 0;
        text.insert(sign, std::max<int64_t>(scale + 1 + sign - std::ssize(text), 0), '0');
        text.insert(text.size() - scale, ".");
      }
      return text;
    case arrow::Type::TIMESTAMP: {
      const int64_t micros = column.GetValues<int64_t>(1)[row];
      AppendDateAndTime(FloorDivide(micros, kMicrosInSecond), text);
      if (const int64_t fraction = FloorRest(micros, kMicrosInSecond); fraction != 0)
        AppendPadded(fraction, 6, text += '.');
      return text;
    }
    default:
      AppendJavaText(column, row, text);
      return text;
  }
}

// Whether a float or a double gives back the digits of the number, or is exactly that number.
bool KeepsNumber(std::string_view text, const arrow::DataType& target) {
  const std::optional<PlainNumber> number = ReadNumber(text, Marks::kPointOnly);
  if (!number || IsSpecialNumber(text)) return true;
  const std::string_view plain = std::string_view(number->text).substr(number->text[0] == '+');
  const std::optional<double> wide = ParseNumber<double>(plain);
  if (!wide || (!SurvivesAsDouble(plain) && ShortestDigits(*wide) != plain)) return false;
  if (target.id() == arrow::Type::DOUBLE) return true;
  const std::optional<float> narrow = ParseNumber<float>(plain);
  return narrow && (*narrow == *wide || ParseNumber<double>(ShortestDigits(*narrow)) == wide);
}

// Whether a value of one type can mean one of the other. A number is no time, as it has no unit.
bool CanRewrite(arrow::Type::type from, arrow::Type::type to) {
  using arrow::Type;
  const auto is_number = [](Type::type id) {
    return arrow::is_numeric(id) || arrow::is_decimal(id);
  };
  const auto is_time = [](Type::type id) { return id == Type::DATE32 || id == Type::TIMESTAMP; };
  if (from == Type::BINARY || to == Type::BINARY || arrow::is_nested(from) || arrow::is_nested(to))
    return false;
  return from == Type::STRING || to == Type::STRING || (is_time(from) && is_time(to)) ||
         (is_number(from) && (is_number(to) || to == Type::BOOL));
}

// Reads each value as the same text would be read from a file.
Result<ColumnPtr> Rewritten(const arrow::ArraySpan& column, const DeclaredType& type,
                            arrow::MemoryPool* pool) {
  const ColumnPlan plan{.form = {type}};
  TextColumn out(plan, pool);
  const bool is_to_floating = arrow::is_floating(type->id());
  // Data frames have NaN for a number that is missing.
  const bool nan_is_null = arrow::is_floating(column.type->id()) && !is_to_floating;
  for (int64_t row = 0; row < column.length; ++row) {
    if (IsNullAt(column, row) || (nan_is_null && std::isnan(FloatingAt(column, row)))) {
      out.AppendNull();
      continue;
    }
    const std::string text = WrittenValue(column, row, *type);
    if (is_to_floating && !KeepsNumber(Trim(text), *type))
      return InvalidInput("it would be rounded");
    if (!out.Append(text, Written::kBare)) {
      return InvalidInput(column.type->id() == arrow::Type::STRING
                              ? "it is no such value, or could be read in two ways; outside text "
                                "files, write a date as 2024-12-31"
                              : "it would be rounded or cut");
    }
  }
  return out.Finish();
}

// The column has a stored type, and if it is nested, no offset.
Result<ColumnPtr> Declare(const ColumnPtr& column, const DeclaredType& type,
                          const arrow::DataType* stored, arrow::MemoryPool* pool);

Result<ColumnPtr> DeclareFields(const arrow::ArrayData& column, const arrow::DataType& type,
                                const arrow::DataType* stored, arrow::MemoryPool* pool) {
  const arrow::FieldVector& given = column.type->fields();
  for (const auto& field : given) {
    if (FieldLike(type.fields(), field->name()) == nullptr)
      return InvalidInput("it also has the field ", Quoted(field->name()));
  }
  ColumnPtr out = column.Copy();
  out->child_data.clear();
  arrow::FieldVector fields;
  for (const auto& field : type.fields()) {
    const auto own = stored != nullptr ? FieldLike(stored->fields(), field->name()) : nullptr;
    const auto found = std::ranges::find(given, FieldLike(given, field->name()));
    if (found == given.end() && own != nullptr) continue;
    ARROW_ASSIGN_OR_RAISE(
        out->child_data.emplace_back(),
        Declare(found != given.end() ? column.child_data[found - given.begin()]
                                     : arrow::NullArray(column.length).data(),
                field->type(), own != nullptr ? own->type().get() : nullptr, pool));
    fields.push_back(arrow::field(field->name(), out->child_data.back()->type));
  }
  out->type = arrow::struct_(fields);
  return out;
}

Result<ColumnPtr> Declare(const ColumnPtr& column, const DeclaredType& type,
                          const arrow::DataType* stored, arrow::MemoryPool* pool) {
  using arrow::Type;
  const Type::type from = column->type->id();
  const Type::type to = type->id();
  if (stored != nullptr && stored->id() != to) stored = nullptr;
  if (from == Type::STRUCT && to == from) return DeclareFields(*column, *type, stored, pool);
  if ((from == Type::LIST || from == Type::MAP) && to == from) {
    ColumnPtr out = column->Copy();
    ColumnPtr& items = out->child_data[0];
    ARROW_ASSIGN_OR_RAISE(
        items, Declare(items, type->field(0)->type(),
                       stored != nullptr ? stored->field(0)->type().get() : nullptr, pool));
    out->type = to == Type::MAP ? arrow::map(arrow::utf8(), items->type->field(1)->type())
                                : arrow::list(items->type);
    if (to == Type::MAP) (items = items->Copy())->type = out->type->field(0)->type();
    return out;
  }
  const arrow::Field field("", type);
  if (column->GetNullCount() == column->length)
    return schema::ConvertInput(arrow::NullArray(column->length).data(), field, pool);
  Result<ColumnPtr> cast = schema::ConvertInput(column, field, pool);
  if (cast.ok() || cast.status().IsOutOfMemory()) return cast;
  if (arrow::is_integer(from) && arrow::is_floating(to)) return InvalidInput("it may be rounded");
  if (CanRewrite(from, to)) return Rewritten(*column, type, pool);
  return from == Type::BINARY && to == Type::STRING ? cast
                                                    : InvalidInput("its type is ", *column->type);
}

}  // namespace

Result<ColumnPtr> ToDeclaredType(const ColumnPtr& column, const DeclaredType& declared,
                                 const arrow::DataType* stored, arrow::MemoryPool* pool) {
  ARROW_ASSIGN_OR_RAISE(const DeclaredType own, schema::StoredType(*column->type, 0));
  ARROW_ASSIGN_OR_RAISE(const ColumnPtr plain,
                        schema::ConvertInput(column, arrow::Field("", own), pool));
  return Declare(plain, declared, stored, pool);
}

}  // namespace weir::input
