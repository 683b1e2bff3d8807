#include "publish/hive/hive_text.h"

#include "base/text.h"
#include "hudi/keys/partition_path.h"

namespace weir::hive {
namespace {

// The bucket or host, which may be empty, and then the folders.
std::vector<std::string> PartsOfLocation(std::string_view location) {
  if (const size_t colon = location.find(':'); colon < location.find('/')) {
    location.remove_prefix(colon + 1);
  }
  std::vector<std::string> parts = Split(location, '/');
  const std::string authority = location.starts_with("//") ? std::exchange(parts[2], "") : "";
  std::erase(parts, "");
  parts.insert(parts.begin(), authority);
  return parts;
}

}  // namespace

std::string PartitionName(const TableDefinition& table, const Values& values) {
  std::vector<std::string> parts;
  for (size_t i = 0; i < values.size() && i < table.partition_keys.size(); ++i) {
    parts.push_back(Concat(hudi::EscapeFolderName(table.partition_keys[i].name), "=",
                           hudi::EscapeFolderName(values[i])));
  }
  return Join(parts, "/");
}

Values ValuesInName(std::string_view name) {
  Values values = Split(name, '/');
  for (std::string& value : values) value = UnescapePercent(value.substr(value.find('=') + 1));
  return values;
}

bool IsSameLocation(std::string_view left, std::string_view right) {
  return PartsOfLocation(left) == PartsOfLocation(right);
}

std::optional<std::string> FolderBelow(std::string_view root, std::string_view location) {
  const std::vector<std::string> start = PartsOfLocation(root);
  const std::vector<std::string> parts = PartsOfLocation(location);
  const auto [end, rest] = std::ranges::mismatch(start, parts);
  if (end != start.end() || rest == parts.end()) return std::nullopt;
  return Join({rest, parts.end()}, "/");
}

bool OwnsFiles(std::string_view type, const Parameters& parameters) {
  const auto is_true = [&](const char* key) {
    return parameters.contains(key) && ToLower(parameters.at(key)) == "true";
  };
  return type != "EXTERNAL_TABLE" || !is_true("EXTERNAL") || is_true("external.table.purge");
}

}  // namespace weir::hive
