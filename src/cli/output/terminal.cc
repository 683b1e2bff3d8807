#include "cli/output/terminal.h"

#include <unistd.h>

#include <algorithm>
#include <iostream>

#include "base/errors.h"
#include "base/text.h"

namespace weir::cli {

int ExitCodeFor(ErrorKind kind) {
  switch (kind) {
    case ErrorKind::kInvalidInput:
    case ErrorKind::kNotFound:
      return kExitBadUsage;
    case ErrorKind::kConflict:
      return kExitConflict;
    case ErrorKind::kCommitUnknown:
      return kExitOutcomeUnknown;
    default:
      return kExitFailed;
  }
}

void PrintMessage(std::string_view message) {
  std::ignore = WriteText(STDERR_FILENO, "", "weir: " + Printable(message) + '\n');
}

Status Confirm(const std::string& consequence) {
  if (isatty(STDIN_FILENO) == 0) return InvalidInput(consequence, "; give --yes to go ahead");
  std::cerr << Printable(consequence) << ". Go ahead? [y/N] " << std::flush;
  std::string answer;
  std::getline(std::cin, answer);
  answer = ToLower(Trim(answer));
  return answer == "y" || answer == "yes" ? Status::OK() : InvalidInput("nothing was done");
}

bool PrintReport(std::string_view line) {
  const std::string printable = Printable(line);
  const Status status = WriteText(STDOUT_FILENO, "standard output", printable + '\n');
  if (!status.ok() && !IsClosedPipe(status))
    PrintMessage(Concat("warning: ", status.message(), "; the report was: ", printable));
  return status.ok();
}

std::string ShellWord(std::string_view word) {
  const auto is_plain = [](char c) {
    return std::isalnum(static_cast<uint8_t>(c)) != 0 ||
           std::string_view("_-./:@+,").find(c) != std::string_view::npos;
  };
  if (!word.empty() && std::ranges::all_of(word, is_plain)) return std::string(word);
  return "'" + Join(Split(word, '\''), R"('\'')") + "'";
}

std::string WithCommas(int64_t number) {
  std::string text = std::to_string(number);
  for (auto at = std::ssize(text) - 3; at > 0; at -= 3) text.insert(at, ",");
  return text;
}

std::string Counted(int64_t number, std::string_view noun) {
  return Concat(WithCommas(number), " ", noun, number == 1 ? "" : "s");
}

std::string ColumnLayout::Format(std::vector<Cells> rows) {
  // One long value should not push the columns of every other row off the screen.
  constexpr size_t kMaxWidth = 60;
  for (Cells& row : rows) {
    widths_.resize(std::max(widths_.size(), row.size()));
    for (size_t i = 0; i < row.size(); ++i) {
      row[i] = Printable(row[i]);
      widths_[i] = std::max(widths_[i], std::min(DisplayWidth(row[i]), kMaxWidth));
    }
  }
  std::string lines;
  for (const Cells& row : rows) {
    for (size_t i = 0; i < row.size(); ++i) {
      lines += row[i];
      if (i + 1 < row.size())
        lines.append(widths_[i] - std::min(DisplayWidth(row[i]), widths_[i]) + 2, ' ');
    }
    lines += '\n';
  }
  return lines;
}

}  // namespace weir::cli
