#include "scan/partition_filter.h"

#include "base/text.h"
#include "hudi/keys/partition_path.h"
#include "hudi/keys/time_ranges.h"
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

// Tries a column's ranges one at a time, since `a <= x AND x < b` holds for a union of ranges that
// lie on both sides of it.
bool MayHoldInSomeRange(const sql::Predicate& filter, sql::KnownBounds& known,
                        std::span<const std::string> columns) {
  if (!sql::MayHold(filter, known)) return false;
  if (columns.empty()) return true;
  sql::Bounds& bounds = known[columns[0]];
  const sql::Bounds all = bounds;
  const auto holds_in = [&](sql::Bounds part) {
    bounds = std::move(part);
    return MayHoldInSomeRange(filter, known, columns.subspan(1));
  };
  const bool holds = (all.may_be_null && holds_in({true, {}})) ||
                     std::ranges::any_of(all.ranges, [&](const sql::ValueRange& range) {
                       return holds_in({false, {range}});
                     });
  bounds = all;
  return holds;
}

}  // namespace

PartitionFilter::PartitionFilter(const Snapshot& snapshot, const sql::Predicate& filter)
    : config_(snapshot.config), filter_(filter) {
  const auto& tested = filter.tested();
  tests_path_ = config_.has_meta_columns && tested.contains(schema::kPartitionPathColumn);
  size_t prefixes = 1;
  for (size_t i = 0; i < std::min(config_.partition.size(), config_.first_opaque_partition); ++i) {
    const auto type = schema::TypeAtPath(*snapshot.schema.data, config_.partition[i]);
    const hudi::TimeRanges* times = config_.TimeRangesOf(i);
    if (type == nullptr || (times == nullptr && !hudi::CanPartitionBy(*type))) break;
    Level& level = levels_.emplace_back(type, times);
    if (const auto folders = FixedFolders(i, level);
        folders && prefixes * folders->size() <= kMostPrefixes) {
      prefixes *= folders->size();
      level.folders = folders;
    }
    if (tested.contains(config_.partition[i])) levels_tested_ = i + 1;
    may_hold_slash_.push_back(
        !config_.url_encode_partitions &&
        (times != nullptr ? times->depth() > 1 : type->id() == arrow::Type::STRING));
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
      if (levels_[i].times != nullptr) continue;
      const sql::Bounds bounds = BoundsOf(reading.values[i], *levels_[i].type, /*is_open=*/false);
      if (!bounds.ranges.empty() && !bounds.ranges[0].min) return false;
    }
    return true;
  });
}

std::optional<std::vector<std::string>> PartitionFilter::FixedFolders(size_t column,
                                                                      const Level& level) const {
  const auto fixed = sql::FixedValuesOf(filter_, config_.partition[column]);
  if (!fixed || level.times != nullptr || fixed->values.size() > kMostPrefixes ||
      !hudi::HasOneKeyText(*level.type))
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
  std::vector<hudi::PathReading> readings = hudi::ReadPartitionPath(
      config_, may_hold_slash_, path, /*ignore_rest=*/levels_.size() < config_.partition.size());
  std::erase_if(readings, [&](const auto& reading) { return !HasTimesInPlace(reading); });
  return readings;
}

// Unlike a string, a time takes a known number of folders.
bool PartitionFilter::HasTimesInPlace(const hudi::PathReading& reading) const {
  for (size_t i = 0; i < reading.values.size(); ++i) {
    if (hudi::PassesForTimeFolder(config_, i, reading.values[i])) return false;
    const hudi::TimeRanges* times = levels_[i].times;
    if (times == nullptr) continue;
    const size_t depth = 1 + std::ranges::count(reading.values[i], '/');
    const bool is_open = reading.is_open && i + 1 == reading.values.size();
    if (is_open ? depth >= times->depth() : depth != times->depth()) return false;
    // In Weir's own form, what is no time belongs to the value before it.
    if (config_.time_partition && !times->Names(reading.values[i])) return false;
  }
  return true;
}

bool PartitionFilter::MayHold(const hudi::PathReading& reading, const std::string& path,
                              bool is_whole) const {
  sql::KnownBounds known;
  std::vector<std::string> time_columns;
  for (size_t i = 0; i < std::min(reading.values.size(), levels_tested_); ++i) {
    if (const hudi::TimeRanges* times = levels_[i].times) {
      known[config_.partition[i]] = times->BoundsOf(reading.values[i], *levels_[i].type);
      time_columns.push_back(config_.partition[i]);
      continue;
    }
    known[config_.partition[i]] = BoundsOf(reading.values[i], *levels_[i].type,
                                           reading.is_open && i + 1 == reading.values.size());
  }
  if (tests_path_ && (is_whole || !path.empty())) {
    sql::Bounds& bounds = known[schema::kPartitionPathColumn] = {false, {{path, path}}};
    if (!is_whole) bounds.ranges.push_back(Continuations(path));
  }
  return MayHoldInSomeRange(filter_, known, time_columns);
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
  for (const hudi::PathReading& reading : readings) {
    const bool is_within_time =
        reading.is_open && levels_[reading.values.size() - 1].times != nullptr;
    deepest = std::max(deepest, reading.values.size() - (is_within_time ? 1 : 0));
  }
  if (fits && readings.size() == 1 && !readings[0].is_open && deepest < levels_.size()) {
    if (const auto& folders = levels_[deepest].folders) return {Step::kJump, *folders};
  }
  return {tests_path_ || (fits && deepest < levels_tested_) ? Step::kList : Step::kListAll};
}

}  // namespace weir::scan
