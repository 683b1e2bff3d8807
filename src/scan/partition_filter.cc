#include "scan/partition_filter.h"

#include "base/text.h"
#include "hudi/keys/partition_path.h"
#include "hudi/keys/value_text.h"

namespace weir::scan {
namespace {

// Each prefix takes a request whether it exists or not, so with more than these listing is cheaper.
constexpr size_t kMostPrefixes = 256;

// All texts that go on from `text` with a '/'.
sql::ValueRange Continuations(const std::string& text) { return {text + "/", text + "0"}; }

sql::Bounds BoundsOf(const std::string& text, const arrow::DataType& type, bool is_open) {
  const bool is_string = type.id() == arrow::Type::STRING;
  if (is_open) return {false, {Continuations(text)}};
  if (text == hudi::kDefaultPartition) {
    if (!is_string) return {true, {}};
    return {true, {{std::string(), std::string()}, {text, text}}};
  }
  const std::optional<sql::Fit> fit = sql::FitText(text, type);
  if (!fit || !fit->is_exact) return {};
  return {false, {{fit->floor, fit->floor}}};
}

}  // namespace

PartitionFilter::PartitionFilter(const Snapshot& snapshot, const sql::Predicate& filter)
    : config_(snapshot.config), filter_(filter) {
  const auto& tested = filter.tested();
  tests_path_ = config_.has_meta_columns && tested.contains(schema::kPartitionPathColumn);
  size_t prefixes = 1;
  for (size_t i = 0; i < std::min(config_.partition.size(), config_.first_derived_partition); ++i) {
    const auto type = schema::TypeAtPath(*snapshot.schema.data, config_.partition[i]);
    if (type == nullptr || !hudi::CanPartitionBy(*type)) break;
    Level& level = levels_.emplace_back(type);
    if (const auto folders = FixedFolders(i, level);
        folders && prefixes * folders->size() <= kMostPrefixes) {
      prefixes *= folders->size();
      level.folders = folders;
    }
    if (tested.contains(config_.partition[i])) levels_tested_ = i + 1;
    may_hold_slash_.push_back(!config_.url_encode_partitions &&
                              level.type->id() == arrow::Type::STRING);
  }
  // A jump never sees the folders, and so could not tell that they are not what the properties say.
  if (!snapshot.sample_partition.empty() && !IsSpelledAsExpected(snapshot.sample_partition)) {
    for (Level& level : levels_) level.folders.reset();
  }
}

bool PartitionFilter::IsSpelledAsExpected(const std::string& partition) const {
  return std::ranges::any_of(Read(partition), [&](const hudi::PathReading& reading) {
    if (reading.is_open || reading.values.size() < levels_.size()) return false;
    for (size_t i = 0; i < levels_.size(); ++i) {
      const sql::Bounds bounds = BoundsOf(reading.values[i], *levels_[i].type, /*is_open=*/false);
      if (!bounds.ranges.empty() && !bounds.ranges[0].min) return false;
    }
    return true;
  });
}

std::optional<std::vector<std::string>> PartitionFilter::FixedFolders(size_t column,
                                                                      const Level& level) const {
  const auto fixed = sql::FixedValuesOf(filter_, config_.partition[column]);
  if (!fixed || fixed->values.size() > kMostPrefixes || !hudi::HasOneKeyText(*level.type))
    return std::nullopt;
  const ColumnPtr values = sql::ToColumn(fixed->values, level.type, arrow::system_memory_pool());
  std::vector<std::string> texts(fixed->values.size() + (fixed->has_null ? 1 : 0));
  for (int64_t row = 0; row < values->length; ++row) AppendJavaText(*values, row, texts[row]);
  std::set<std::string> folders;
  for (const std::string& text : texts) {
    const Result<std::string> folder = hudi::PartitionFolder(config_, column, text, 0);
    if (!folder.ok() || folder->find('/') != std::string::npos) return std::nullopt;
    // Old releases of Hudi escaped other characters too.
    if (config_.url_encode_partitions && !config_.created_by_weir && !IsAscii(text)) {
      return std::nullopt;
    }
    folders.insert(*folder);
  }
  return std::vector(folders.begin(), folders.end());
}

std::vector<hudi::PathReading> PartitionFilter::Read(const std::string& path) const {
  return hudi::ReadPartitionPath(config_, may_hold_slash_, path,
                                 /*ignore_rest=*/levels_.size() < config_.partition.size());
}

bool PartitionFilter::MayHold(const hudi::PathReading& reading, const std::string& path,
                              bool is_whole) const {
  sql::KnownBounds known;
  for (size_t i = 0; i < std::min(reading.values.size(), levels_tested_); ++i) {
    known[config_.partition[i]] = BoundsOf(reading.values[i], *levels_[i].type,
                                           reading.is_open && i + 1 == reading.values.size());
  }
  if (tests_path_ && (is_whole || !path.empty())) {
    sql::Bounds& bounds = known[schema::kPartitionPathColumn] = {false, {{path, path}}};
    if (!is_whole) bounds.ranges.push_back(Continuations(path));
  }
  return sql::MayHold(filter_, known);
}

bool PartitionFilter::Admits(const std::string& partition) const {
  std::vector<hudi::PathReading> readings =
      levels_tested_ > 0 ? Read(partition) : std::vector<hudi::PathReading>();
  std::erase_if(readings, [&](const hudi::PathReading& reading) {
    return reading.is_open || reading.values.size() < levels_.size();
  });
  if (readings.empty()) readings.emplace_back();
  return std::ranges::any_of(readings, [&](const hudi::PathReading& reading) {
    return MayHold(reading, partition, /*is_whole=*/true);
  });
}

TreeGuide::Step PartitionFilter::Decide(const std::string& folder) const {
  using Step = TreeGuide::Step;
  std::vector<hudi::PathReading> readings = Read(folder);
  const bool fits = !readings.empty();
  if (!fits) readings.emplace_back();
  std::erase_if(readings, [&](const hudi::PathReading& r) {
    return !MayHold(r, folder, /*is_whole=*/false);
  });
  if (readings.empty()) return {Step::kJump};
  size_t deepest = 0;
  for (const hudi::PathReading& reading : readings)
    deepest = std::max(deepest, reading.values.size());
  if (fits && readings.size() == 1 && !readings[0].is_open && deepest < levels_.size()) {
    if (const auto& folders = levels_[deepest].folders) return {Step::kJump, *folders};
  }
  return {tests_path_ || (fits && deepest < levels_tested_) ? Step::kList : Step::kListAll};
}

}  // namespace weir::scan
