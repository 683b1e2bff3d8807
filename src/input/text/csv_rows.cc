#include "input/text/csv_rows.h"

#include <algorithm>
#include <cstring>

#include "base/text.h"

namespace weir::input {
namespace {

bool IsLineEnd(char c) { return c == '\n' || c == '\r'; }

const char* FindByte(const char* begin, const char* end, char byte) {
  const void* found = std::memchr(begin, byte, end - begin);
  return found != nullptr ? static_cast<const char*>(found) : end;
}

// Returns `end` if the quote is never closed. It sets `has_escapes` if it passes an escape.
const char* ClosingQuote(const char* opening, const char* end, const CsvDialect& dialect,
                         bool& has_escapes) {
  for (const char* at = opening + 1; at < end; at += 2) {
    if (dialect.has_backslashes) {
      at = std::find_if(at, end, [&](char c) { return c == dialect.quote || c == '\\'; });
    } else {
      at = FindByte(at, end, dialect.quote);
    }
    if (end - at < 2) return end;
    if (*at == dialect.quote && at[1] != dialect.quote) return at;
    has_escapes = true;
  }
  return end;
}

bool OpensCell(const char* quote, const char* text, char separator) {
  while (quote > text && quote[-1] == ' ' && separator != ' ') --quote;
  return quote == text || quote[-1] == separator || IsLineEnd(quote[-1]);
}

}  // namespace

size_t WholeCsvRows(std::string_view text, const CsvDialect& dialect) {
  if (text.ends_with('\r')) text.remove_suffix(1);  // It may be half of a line end.
  const char* end = text.data() + text.size();
  const char* whole = text.data();
  for (const char* at = text.data(); at < end; ++at) {
    const char* quote = dialect.quote != 0 ? FindByte(at, end, dialect.quote) : end;
    const char* last = quote;
    while (last > at && !IsLineEnd(last[-1])) --last;
    if (last > at) whole = last;
    if (quote == end) break;
    bool has_escapes = false;
    at = OpensCell(quote, text.data(), dialect.separator)
             ? ClosingQuote(quote, end, dialect, has_escapes)
             : quote;
    if (at == end) break;
  }
  return whole - text.data();
}

CsvRows::CsvRows(std::string_view text, const CsvDialect& dialect, arrow::MemoryPool* pool)
    : at_(text.data()), end_(text.data() + text.size()), dialect_(dialect), unescaped_(pool) {
  for (const char c : {dialect.separator, '\n', '\r'}) ends_cell_[static_cast<uint8_t>(c)] = true;
}

bool CsvRows::Next() {
  while (at_ < end_) {
    Split();
    const auto is_blank = [](const CsvCell& cell) {
      return !cell.is_quoted && Trim(cell.text).empty();
    };
    if (std::ranges::all_of(cells_, is_blank)) continue;
    if (has_escapes_) Unescape();
    return true;
  }
  return false;
}

const char* CsvRows::TakeQuoted(const char* opening) {
  CsvCell& cell = cells_.back();
  const char* at = ClosingQuote(opening, end_, dialect_, cell.has_escapes);
  cell.text = {opening + 1, at};
  cell.is_quoted = true;
  has_escapes_ |= cell.has_escapes;
  for (++at; !ends_cell_[static_cast<uint8_t>(*at)]; ++at) {
    if (*at != ' ' && broken_cell_ == 0) broken_cell_ = cells_.size();
  }
  return at;
}

void CsvRows::Split() {
  cells_.clear();
  broken_cell_ = 0;
  has_escapes_ = false;
  const char* at = at_;
  for (;; ++at) {
    if (cells_.size() > kMostCells) cells_.pop_back();
    CsvCell& cell = cells_.emplace_back();
    const char* first = at;
    while (*first == ' ' && dialect_.separator != ' ') ++first;
    if (*first == dialect_.quote && dialect_.quote != 0) {
      at = TakeQuoted(first);
    } else {
      const char* begin = dialect_.is_padded ? first : at;
      for (at = first; !ends_cell_[static_cast<uint8_t>(*at)];) ++at;
      cell.text = {begin, at};
    }
    if (*at != dialect_.separator) break;
  }
  row_ = {at_, at};
  at_ = at + (*at == '\r' && at + 1 < end_ && at[1] == '\n' ? 2 : 1);
}

void CsvRows::Unescape() {
  unescaped_.Clear();
  char* out = reinterpret_cast<char*>(unescaped_.Reserve(row_.size()));
  for (CsvCell& cell : cells_) {
    if (!cell.has_escapes) continue;
    const char* begin = out;
    for (size_t i = 0; i < cell.text.size(); ++i) {
      const char next = i + 1 < cell.text.size() ? cell.text[i + 1] : '\0';
      const bool is_backslash = dialect_.has_backslashes && cell.text[i] == '\\';
      if (cell.text[i] == dialect_.quote ||
          (is_backslash && (next == dialect_.quote || next == '\\')))
        ++i;
      *out++ = cell.text[i];
    }
    cell.text = {begin, out};
  }
}

}  // namespace weir::input
