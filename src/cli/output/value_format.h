#pragma once

#include <arrow/array/data.h>

#include <string>
#include <string_view>
#include <vector>

// Values of a table as text that Weir's CSV and JSON readers take back unchanged.
namespace weir::cli {

// For a value that is not null. A nested one is JSON, and bytes are base64.
void AppendText(const arrow::ArraySpan& column, int64_t row, std::string& out);

void AppendJson(const arrow::ArraySpan& column, int64_t row, std::string& out);
void AppendJsonString(std::string_view text, std::string& out);

// Lines of CSV, without their ends. Null is an empty cell, and a cell is in quotes wherever a
// reader that guesses at the dialect could otherwise take it for something else.

std::string CsvHeader(const std::vector<std::string>& names);

// `columns` is a struct.
void AppendCsvRow(const arrow::ArraySpan& columns, int64_t row, std::string& out);

}  // namespace weir::cli
