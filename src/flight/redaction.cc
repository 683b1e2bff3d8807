#include <cctype>

#include "flight/server_state.h"

namespace weir::flight {
namespace {

bool IsOfName(char c) {
  return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_' || c == '-' || c == '.';
}

// Replaces `folder` where it is a whole path by `name`, and where it starts one by `start`.
void ReplaceFolder(std::string& text, const std::string& folder, std::string_view name,
                   std::string_view start) {
  if (folder.size() <= 1) return;
  for (size_t at = 0; (at = text.find(folder, at)) != std::string::npos;) {
    const char next = text[at + folder.size()];
    if ((at > 0 && IsOfName(text[at - 1])) || IsOfName(next)) {
      ++at;
      continue;
    }
    const std::string_view replacement = next == '/' ? start : name;
    text.replace(at, folder.size() + (next == '/' ? 1 : 0), replacement);
    at += replacement.size();
  }
}

}  // namespace

std::string Redaction::Text(std::string text) const {
  // One may lie within the other.
  const bool spills_deeper = spill_folder_.size() > root_.size();
  if (!spills_deeper) ReplaceFolder(text, root_, "the server's root", "");
  ReplaceFolder(text, spill_folder_, "the server's spill folder", ".../");
  if (spills_deeper) ReplaceFolder(text, root_, "the server's root", "");
  return text;
}

api::Report Redaction::Json(api::Report report) const {
  if (report.is_string()) return Text(report.get<std::string>());
  if (report.is_structured()) {
    for (api::Report& part : report) part = Json(std::move(part));
  }
  return report;
}

}  // namespace weir::flight
