#pragma once

#include <arrow/status.h>

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

// What the command shows to people.
namespace weir::cli {

constexpr int kExitFailed = 1;
constexpr int kExitBadUsage = 2;
constexpr int kExitConflict = 3;
constexpr int kExitServiceFailed = 4;
constexpr int kExitOutcomeUnknown = 5;

// Spells out control characters and bytes that are not UTF-8, so that data cannot drive a terminal.
std::string Printable(std::string_view text);

// To standard error.
void PrintMessage(std::string_view message);

// Asks on the terminal. Fails, as bad usage, without a yes or without a terminal.
arrow::Status Confirm(const std::string& consequence);

arrow::Status FlushOutput();

// "1,234,567" and "3 files".
std::string WithCommas(int64_t number);
std::string Counted(int64_t number, std::string_view noun);

using Cells = std::vector<std::string>;

// Lays rows out in columns. Each is as wide as its widest cell so far, so that rows can be
// streamed.
class ColumnLayout {
 public:
  // Returns the lines for `rows`.
  std::string Format(std::vector<Cells> rows);

 private:
  std::vector<size_t> widths_;
};

}  // namespace weir::cli
