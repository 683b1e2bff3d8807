#pragma once

#include "base/errors.h"
#include "input/text/csv_rows.h"
#include "weir/input.h"

namespace weir::input {

// How a CSV file is written, as far as its start tells.
struct CsvLayout {
  CsvDialect dialect;
  std::vector<std::string> names;  // As they are spelt. There are none in a file without text.
  std::string header;              // The header's line.
  size_t header_end = 0;           // Where the rows start.
  std::string first_skipped;       // The first line above the header that is not blank.
  size_t first_row_cells = 0;      // Only if the header was given.
  bool lacks_key = false;          // The file's own header does not name the key.
  bool has_stray_quotes = false;   // Quotes enclose no values, and are read as text.
};

// The header is the first line that has the names of the `key`, and that also tells the separator.
// Empty if `head` does not have the header whole.
Result<std::optional<CsvLayout>> FindCsvLayout(std::string_view head, const InputOptions& options,
                                               const std::vector<std::string>& key,
                                               char usual_separator, arrow::MemoryPool* pool);

// How many line ends it has, of any kind.
int64_t CountLines(std::string_view text);

}  // namespace weir::input
