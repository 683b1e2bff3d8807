#pragma once

#include <array>
#include <string_view>
#include <vector>

#include "memory/byte_buffer.h"

// Cuts CSV into rows and cells. A quote opens a cell only at its start, or after spaces there.
namespace weir::input {

struct CsvDialect {
  char separator = ',';
  char quote = '"';              // 0 if there is none.
  bool has_backslashes = false;  // Before a quote or a backslash, within quotes.
  bool is_padded = false;        // With spaces after each separator.
};

struct CsvCell {
  std::string_view text;
  bool is_quoted = false;
  bool has_escapes = false;
};

// The size of the rows that `text` starts with and has whole, with their line ends.
size_t WholeCsvRows(std::string_view text, const CsvDialect& dialect);

class CsvRows {
 public:
  static constexpr size_t kMostCells = 100'000;

  // `text` must be whole rows.
  CsvRows(std::string_view text, const CsvDialect& dialect, arrow::MemoryPool* pool);

  // Goes to the next row that is more than separators and spaces. Returns false at the end.
  bool Next();

  // These hold until the next call.
  std::vector<CsvCell>& cells() { return cells_; }
  std::string_view text() const { return row_; }
  std::string_view rest() const { return {at_, end_}; }
  // The number of the first cell, from 1, in which more follows the closing quote; or 0.
  size_t broken_cell() const { return broken_cell_; }

 private:
  void Split();
  const char* TakeQuoted(const char* opening);
  void Unescape();

  const char* at_;
  const char* end_;
  CsvDialect dialect_;
  std::array<bool, 256> ends_cell_{};
  std::vector<CsvCell> cells_;
  std::string_view row_;
  size_t broken_cell_ = 0;
  bool has_escapes_ = false;
  ByteBuffer unescaped_;
};

}  // namespace weir::input
