#include <algorithm>
#include <array>

#include "base/text.h"
#include "cli/output/value_format.h"
#include "columns/arrays.h"
#include "input/types/text_words.h"

namespace weir::cli {
namespace {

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
