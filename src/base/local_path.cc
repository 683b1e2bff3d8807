#include "base/local_path.h"

#include <algorithm>
#include <cctype>
#include <filesystem>

#include "base/text.h"

namespace weir::inline base {

bool IsUri(std::string_view text) {
  const size_t end = text.find(":/");
  const auto is_of_scheme = [](unsigned char c) {
    return std::isalnum(c) != 0 || c == '+' || c == '-' || c == '.';
  };
  return end != std::string_view::npos && std::isalpha(static_cast<unsigned char>(text[0])) != 0 &&
         std::ranges::all_of(text.substr(0, end), is_of_scheme);
}

Result<std::string> LocalPath(const std::string& text) {
  if (!IsUri(text)) return text;
  const size_t colon = text.find(':');
  if (ToLower(text.substr(0, colon)) != "file") {
    return Unsupported(
        text.substr(0, colon),
        ": is no place that Weir can use here; give a local path or, for a table or "
        "its input, s3://BUCKET/FOLDER. A local name with a colon needs ./ in front");
  }
  std::string path = text.substr(colon + 1);
  if (path.starts_with("//")) {
    const size_t slash = path.find('/', 2);
    const std::string host = ToLower(path.substr(2, slash - 2));
    if (slash == std::string::npos || (!host.empty() && host != "localhost")) {
      return InvalidInput(Quoted(text), " names a host; a folder of this machine is file:///PATH");
    }
    path.erase(0, slash);
  }
  const size_t escape = path.rfind('%');
  std::error_code ignored;
  // Hadoop escapes nothing, and Hudi's own folders have names such as city=it%27s.
  if (escape == std::string::npos ||
      std::filesystem::exists(path.substr(0, path.find('/', escape)), ignored)) {
    return path;
  }
  path = UnescapePercent(path);
  if (path.find('\0') == std::string::npos) return path;
  return InvalidInput(Quoted(text), " has a null character, which no path can have");
}

}  // namespace weir::inline base
