#include "hudi/file_names.h"

#include <algorithm>
#include <format>

#include "base/text.h"
#include "storage/storage.h"

namespace weir::hudi {
namespace {

// An erasing log has this, plus its version, as the first number of its write token. Spark has the
// number of a task there.
constexpr int64_t kErasingToken = 1'000'000'000;
// Any other log of ours has this plus its version, and with a tier, that many steps and one more.
constexpr int64_t kOwnToken = 1'100'000'000;
constexpr int64_t kTierStep = 10'000'000;

// How many steps the token has. Empty if it is not such a one.
std::optional<int> StepsOf(const DataFileName& name) {
  const std::string_view token = name.write_token;
  const int64_t mark = ParseNumber<int64_t>(token.substr(0, token.find('-'))).value_or(0) -
                       kOwnToken - name.log_version;
  if (!name.is_log() || mark < 0 || mark >= 10 * kTierStep || mark % kTierStep != 0)
    return std::nullopt;
  return mark / kTierStep;
}

}  // namespace

std::vector<std::string> PathsOf(const FilesByPartition& files) {
  std::vector<std::string> paths;
  for (const auto& [partition, names] : files) {
    for (const std::string& name : names) paths.push_back(JoinPath(partition, name));
  }
  return paths;
}

std::optional<DataFileName> DataFileName::Parse(std::string_view name) {
  constexpr std::string_view kParquet = ".parquet";
  if (!name.starts_with('.')) {
    if (!name.ends_with(kParquet)) return std::nullopt;
    const auto parts = Split(name.substr(0, name.size() - kParquet.size()), '_');
    if (parts.size() != 3) return std::nullopt;
    return DataFileName{.file_id = parts[0], .instant = parts[2], .write_token = parts[1]};
  }
  // ".<file id>_<instant>.log.<version>_<token>". Checksum and CDC files have more parts.
  const auto parts = Split(name.substr(1), '.');
  if (parts.size() != 3 || parts[1] != "log") return std::nullopt;
  const auto front = Split(parts[0], '_');
  const auto back = Split(parts[2], '_');
  if (front.size() != 2 || back.size() != 2) return std::nullopt;
  const int version = ParseNumber<int>(back[0]).value_or(0);
  if (version < 1) return std::nullopt;
  return DataFileName{front[0], front[1], back[1], version};
}

std::string DataFileName::ToString() const {
  return is_log() ? std::format(".{}_{}.log.{}_{}", file_id, instant, log_version, write_token)
                  : std::format("{}_{}_{}.parquet", file_id, write_token, instant);
}

std::string DataFileName::Writer(int table_version) const {
  if (!is_log() || table_version > 6) return instant;
  const std::vector<std::string> parts = Split(write_token, '-');
  const bool is_own = parts.size() == 3 &&
                      (ParseNumber<int>(parts[0]) == log_version || is_own_log()) &&
                      parts[1].size() == 8 && parts[2].size() == 9;
  return is_own ? parts[1] + parts[2] : "";
}

bool DataFileName::is_erasing_log() const {
  return is_log() && write_token.starts_with(Concat(kErasingToken + log_version, "-"));
}

void DataFileName::MarkAsErasing() {
  write_token.replace(0, write_token.find('-'), Concat(kErasingToken + log_version));
}

bool DataFileName::is_own_log() const { return StepsOf(*this) || is_erasing_log(); }

std::optional<int> DataFileName::log_tier() const {
  const int steps = StepsOf(*this).value_or(0);
  return steps > 0 ? std::optional(steps - 1) : std::nullopt;
}

void DataFileName::MarkAsOwn(std::optional<int> tier) {
  write_token.replace(0, write_token.find('-'),
                      Concat(kOwnToken + ((tier.value_or(-1) + 1) * kTierStep) + log_version));
}

// Each of its three numbers must fit an int.
std::string TokenOfWriter(int log_version, const std::string& instant) {
  return std::format("{}-{}-{}", log_version, instant.substr(0, 8), instant.substr(8));
}

bool StaysInTable(std::string_view path) {
  return !path.starts_with('/') && std::ranges::count(Split(path, '/'), "..") == 0;
}

std::string_view ForeignBaseFormat(std::string_view name) {
  if (name.starts_with('.') || std::ranges::count(name, '_') != 2) return "";
  if (name.ends_with(".orc")) return "ORC";
  if (name.ends_with(".lance")) return "Lance";
  return name.ends_with(".hfile") ? "HFile" : "";
}

std::string NewFileId(Random& random, std::optional<int> bucket) {
  std::string id = random.NextUuid() + "-0";
  if (bucket) return id.replace(0, 8, std::format("{:08}", *bucket));
  if (LooksLikeBucketFileId(id)) id[0] = 'f';
  return id;
}

std::optional<int> BucketOfFileId(std::string_view file_id) {
  return ParseNumber<int>(file_id.substr(0, 8));
}

bool LooksLikeBucketFileId(std::string_view file_id) {
  return file_id.starts_with("0000") && BucketOfFileId(file_id).has_value();
}

bool IsLogPath(std::string_view path) { return NameOf(path).starts_with('.'); }

}  // namespace weir::hudi
