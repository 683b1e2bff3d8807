#include "cli/output/value_format.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <format>

#include "base/arrow_internal.h"
#include "base/text.h"
#include "base/time.h"
#include "columns/arrays.h"
#include "input/types/text_words.h"

namespace weir::cli {
namespace {

using arrow::ArraySpan;
using arrow::Type;

template <typename Float>
void AppendFloat(Float value, std::string& out) {
  if (!std::isfinite(value)) {
    out += std::isnan(value) ? "NaN" : (value > 0 ? "Infinity" : "-Infinity");
    return;
  }
  std::array<char, 32> buffer{};
  const std::string_view text(buffer.data(),
                              std::to_chars(buffer.begin(), buffer.end(), value).ptr);
  out += text;
  if (text.find_first_of(".e") == std::string_view::npos) out += ".0";
}

// Never with an exponent, which Arrow gives to small ones.
void AppendDecimal(const arrow::Decimal128& value, int scale, std::string& out) {
  if (scale <= 0) {
    out += value.ToString(scale);
    return;
  }
  const size_t start = out.size() + (value.IsNegative() ? 1 : 0);
  out += value.ToIntegerString();
  const auto digits = static_cast<int>(out.size() - start);
  if (digits <= scale) out.insert(start, scale - digits + 1, '0');
  out.insert(out.size() - scale, 1, '.');
}

void AppendTimestamp(const arrow::TimestampType& type, int64_t value, std::string& out) {
  constexpr std::array<int64_t, 4> kPerSecond = {1, 1'000, 1'000'000, 1'000'000'000};
  const auto unit = static_cast<size_t>(type.unit());
  AppendDateAndTime(FloorDivide(value, kPerSecond.at(unit)), out);
  if (unit > 0) {
    out += '.';
    AppendPadded(FloorRest(value, kPerSecond.at(unit)), 3 * unit, out);
  }
  if (!type.timezone().empty()) out += 'Z';
}

template <typename ArrowType>
void AppendTimeOfDay(const ArraySpan& column, int64_t row, std::string& out) {
  StringFormatter<ArrowType> format(column.type);
  format(column.GetValues<typename ArrowType::c_type>(1)[row],
         [&](std::string_view text) { out += text; });
}

bool IsBareInJson(const ArraySpan& column, int64_t row) {
  const Type::type id = column.type->id();
  if (id == Type::FLOAT) return std::isfinite(column.GetValues<float>(1)[row]);
  if (id == Type::DOUBLE) return std::isfinite(column.GetValues<double>(1)[row]);
  return id == Type::BOOL || arrow::is_integer(id) || arrow::is_decimal(id) || arrow::is_nested(id);
}

void AppendStruct(const ArraySpan& column, int64_t row, std::string& out) {
  out += '{';
  for (int i = 0; i < column.type->num_fields(); ++i) {
    if (i > 0) out += ',';
    AppendJsonString(column.type->field(i)->name(), out);
    out += ':';
    AppendJson(column.child_data[i], column.offset + row, out);
  }
  out += '}';
}

void AppendListOrMap(const ArraySpan& column, int64_t row, std::string& out) {
  const bool is_map = column.type->id() == Type::MAP;
  const ArraySpan& items = column.child_data[0];
  const int32_t* offsets = column.GetValues<int32_t>(1) + row;
  out += is_map ? '{' : '[';
  for (int64_t item = offsets[0]; item < offsets[1]; ++item) {
    if (item > offsets[0]) out += ',';
    if (is_map) {
      AppendJson(items.child_data[0], items.offset + item, out);
      out += ':';
      AppendJson(items.child_data[1], items.offset + item, out);
    } else {
      AppendJson(items, item, out);
    }
  }
  out += is_map ? '}' : ']';
}

// Whatever may be a separator, a quote or the end of a line.
constexpr auto kIsCsvSyntax = [] {
  std::array<bool, 256> is_syntax{};
  for (const char c : std::string_view(",;|\t\"'\r\n"))
    is_syntax.at(static_cast<uint8_t>(c)) = true;
  return is_syntax;
}();

bool NeedsQuotes(std::string_view cell) {
  if (input::IsNullWord(cell) || cell.front() == ' ' || cell.back() == ' ') return true;
  return cell.starts_with(kByteOrderMark) ||
         std::ranges::any_of(cell, [](char c) { return kIsCsvSyntax[static_cast<uint8_t>(c)]; });
}

void QuoteFrom(size_t start, std::string& out) {
  const std::string cell = out.substr(start);
  out.resize(start);
  out += '"';
  for (const char c : cell) {
    if (c == '"') out += '"';
    out += c;
  }
  out += '"';
}

}  // namespace

void AppendText(const ArraySpan& column, int64_t row, std::string& out) {
  switch (column.type->id()) {
    case Type::BOOL:
      out += BoolAt(column, row) ? "true" : "false";
      return;
    case Type::INT32:
      return AppendInteger(column.GetValues<int32_t>(1)[row], out);
    case Type::INT64:
      return AppendInteger(column.GetValues<int64_t>(1)[row], out);
    case Type::FLOAT:
      return AppendFloat(column.GetValues<float>(1)[row], out);
    case Type::DOUBLE:
      return AppendFloat(column.GetValues<double>(1)[row], out);
    case Type::DECIMAL128:
      return AppendDecimal(DecimalAt(column, row), ScaleOf(*column.type), out);
    case Type::STRING:
      out += Strings(column)[row];
      return;
    case Type::BINARY:
      out += Base64Encode(Strings(column)[row]);
      return;
    case Type::FIXED_SIZE_BINARY:
      out += Base64Encode(FixedAt(column, row, column.type->byte_width()));
      return;
    case Type::DATE32:
      return AppendDate(column.GetValues<int32_t>(1)[row], out);
    case Type::TIME32:
      return AppendTimeOfDay<arrow::Time32Type>(column, row, out);
    case Type::TIME64:
      return AppendTimeOfDay<arrow::Time64Type>(column, row, out);
    case Type::TIMESTAMP:
      return AppendTimestamp(static_cast<const arrow::TimestampType&>(*column.type),
                             column.GetValues<int64_t>(1)[row], out);
    case Type::STRUCT:
      return AppendStruct(column, row, out);
    default:
      return AppendListOrMap(column, row, out);
  }
}

void AppendJson(const ArraySpan& column, int64_t row, std::string& out) {
  if (IsNullAt(column, row)) {
    out += "null";
  } else if (column.type->id() == Type::STRING) {
    AppendJsonString(Strings(column)[row], out);
  } else if (IsBareInJson(column, row)) {
    AppendText(column, row, out);
  } else {
    out += '"';
    AppendText(column, row, out);
    out += '"';
  }
}

void AppendJsonString(std::string_view text, std::string& out) {
  out += '"';
  for (const char c : text) {
    if (static_cast<uint8_t>(c) < 0x20 || c == 0x7F) {
      out += c == '\n' ? "\\n" : std::format("\\u{:04x}", static_cast<int>(c));
    } else {
      if (c == '"' || c == '\\') out += '\\';
      out += c;
    }
  }
  out += '"';
}

std::string CsvHeader(const std::vector<std::string>& names) {
  std::vector<std::string> cells = names;
  for (std::string& cell : cells) {
    if (NeedsQuotes(cell)) QuoteFrom(0, cell);
  }
  return Join(cells, ",");
}

void AppendCsvRow(const arrow::ArraySpan& columns, int64_t row, std::string& out) {
  const size_t line_start = out.size();
  for (int i = 0; i < columns.type->num_fields(); ++i) {
    if (i > 0) out += ',';
    const arrow::ArraySpan& column = columns.child_data[i];
    if (IsNullAt(column, row)) continue;
    const size_t start = out.size();
    AppendText(column, row, out);
    const std::string_view cell = std::string_view(out).substr(start);
    // A row of the columns' names would pass for a repeated header.
    if (cell == columns.type->field(i)->name() ||
        (!arrow::is_primitive(column.type->id()) && NeedsQuotes(cell)))
      QuoteFrom(start, out);
  }
  // Readers would skip a blank line, and lose the row.
  if (out.size() == line_start) out += "\"\"";
}

}  // namespace weir::cli
