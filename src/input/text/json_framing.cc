#include "input/text/json_framing.h"

#include "base/text.h"
#include "input/message.h"

namespace weir::input {
namespace {

constexpr size_t kNowhere = std::string_view::npos;

// The signs to skip. They include an array's brackets, so that arrays may follow each other.
std::string_view BetweenValues(JsonFraming framing) {
  return framing == JsonFraming::kArray ? " \t\r\n,[]" : " \t\r\n,";
}

// Where the value that `text` starts with ends.
size_t EndOfValue(std::string_view text) {
  if (text[0] != '{' && text[0] != '[') return text.find_first_of("\r\n,]", 1);
  int64_t depth = 0;
  for (size_t at = 0; at < text.size(); ++at) {
    const char c = text[at];
    if (c == '"') {
      for (++at; at < text.size() && text[at] != '"'; ++at) at += text[at] == '\\' ? 1 : 0;
    } else if (c == '{' || c == '[') {
      ++depth;
    } else if ((c == '}' || c == ']') && --depth == 0) {
      return at + 1;
    }
  }
  return kNowhere;
}

}  // namespace

JsonFraming FindJsonFraming(std::string_view head) {
  head = Trim(head);
  if (head.starts_with('[')) return JsonFraming::kArray;
  if (!head.starts_with('{')) return JsonFraming::kLines;
  const std::string_view line = Trim(head.substr(0, head.find('\n')));
  const size_t end = EndOfValue(line);
  if (end != kNowhere) return end == line.size() ? JsonFraming::kLines : JsonFraming::kValues;
  const std::string_view rest = Trim(head.substr(line.size()));
  return rest.empty() || (rest.starts_with('{') && !line.ends_with('[')) ? JsonFraming::kLines
                                                                         : JsonFraming::kValues;
}

size_t WholeJsonRecords(std::string_view text, JsonFraming framing) {
  if (framing == JsonFraming::kLines) return text.rfind('\n') + 1;
  if (text.ends_with('\r')) text.remove_suffix(1);  // It may be half of a line end.
  for (size_t whole = 0;;) {
    const size_t start = text.find_first_not_of(BetweenValues(framing), whole);
    if (start == kNowhere) return text.size();
    const size_t size = EndOfValue(text.substr(start));
    if (size == kNowhere) return start;
    whole = start + size;
  }
}

std::optional<std::string_view> TakeJsonRecord(std::string_view& text, JsonFraming framing) {
  if (framing == JsonFraming::kMessages)
    return text.empty() ? std::nullopt : std::optional(Message::TakeRecord(text));
  const bool is_lines = framing == JsonFraming::kLines;
  const size_t start = text.find_first_not_of(is_lines ? " \t\r\n" : BetweenValues(framing));
  if (start == kNowhere) return std::nullopt;
  text.remove_prefix(start);
  const std::string_view record = text.substr(0, is_lines ? text.find('\n') : EndOfValue(text));
  text.remove_prefix(record.size());
  return Trim(record);
}

}  // namespace weir::input
