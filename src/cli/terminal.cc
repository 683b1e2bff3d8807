#include "cli/terminal.h"

#include <unistd.h>

#include <algorithm>
#include <format>
#include <iostream>

#include "front_end.h"

namespace weir::cli {
namespace {

size_t Width(std::string_view text) {
  return std::ranges::count_if(text, [](char c) { return (c & 0xC0) != 0x80; });
}

}  // namespace

std::string Printable(std::string_view text) {
  std::string printable;
  while (!text.empty()) {
    const auto lead = static_cast<uint8_t>(text[0]);
    std::string_view character = text.substr(0, std::max(std::countl_one(lead), 1));
    const bool is_control =
        lead < 0x20 || lead == 0x7F || (character >= "\xC2\x80" && character <= "\xC2\x9F");
    if (is_control || (lead >= 0x80 && !IsUtf8(character))) {
      character = text.substr(0, 1);
      printable += lead == '\n' ? "\\n" : std::format("\\x{:02x}", lead);
    } else {
      printable += character;
    }
    text.remove_prefix(character.size());
  }
  return printable;
}

void PrintMessage(std::string_view message) { std::cerr << "weir: " << Printable(message) << '\n'; }

Status Confirm(const std::string& consequence) {
  if (isatty(STDIN_FILENO) == 0) return InvalidInput(consequence, "; give --yes to go ahead");
  std::cerr << Printable(consequence) << ". Go ahead? [y/N] ";
  std::string answer;
  std::getline(std::cin, answer);
  answer = ToLower(Trim(answer));
  return answer == "y" || answer == "yes" ? Status::OK() : InvalidInput("nothing was done");
}

Status FlushOutput() {
  return std::cout.flush() ? Status::OK() : Status::IOError("cannot write standard output");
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
      widths_[i] = std::max(widths_[i], std::min(Width(row[i]), kMaxWidth));
    }
  }
  std::string lines;
  for (const Cells& row : rows) {
    for (size_t i = 0; i < row.size(); ++i) {
      lines += row[i];
      if (i + 1 < row.size())
        lines.append(widths_[i] - std::min(Width(row[i]), widths_[i]) + 2, ' ');
    }
    lines += '\n';
  }
  return lines;
}

}  // namespace weir::cli
