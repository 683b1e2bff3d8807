#pragma once

#include <arrow/array/data.h>

#include <string>
#include <string_view>

// Values of a table as text that Weir's CSV and JSON readers take back unchanged.
namespace weir::cli {

// For a value that is not null. A nested one is JSON, and bytes are base64.
void AppendText(const arrow::ArraySpan& column, int64_t row, std::string& out);

void AppendJson(const arrow::ArraySpan& column, int64_t row, std::string& out);
void AppendJsonString(std::string_view text, std::string& out);

}  // namespace weir::cli
