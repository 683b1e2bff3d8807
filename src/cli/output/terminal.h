#pragma once

#include <arrow/status.h>

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "cli/output/streams.h"  // IWYU pragma: export
#include "weir/error.h"

// What the command shows to people.
namespace weir::cli {

constexpr int kExitFailed = 1;
constexpr int kExitBadUsage = 2;
constexpr int kExitConflict = 3;
constexpr int kExitServiceFailed = 4;
constexpr int kExitOutcomeUnknown = 5;

int ExitCodeFor(ErrorKind kind);

// To standard error.
void PrintMessage(std::string_view message);

// Asks on the terminal. Fails, as bad usage, without a yes or without a terminal.
arrow::Status Confirm(const std::string& consequence);

// Prints the line that says what a command has changed. The change stands even if that fails, so
// the exit code must too: it only warns, or for a closed pipe not even that, and returns false.
bool PrintReport(std::string_view line);

// Quoted if a shell would not take it as it is.
std::string ShellWord(std::string_view word);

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
