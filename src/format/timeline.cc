#include "format/timeline.h"

#include <algorithm>
#include <cstdio>
#include <ctime>
#include <format>
#include <map>

#include "base/text.h"

namespace weir {
namespace {

std::string TimelineFolder(int table_version) {
  return table_version == 6 ? ".hoodie" : ".hoodie/timeline";
}

std::string FormatTime(TimePoint time, bool utc) {
  const int64_t millis = time.time_since_epoch().count();
  const std::time_t seconds = millis / 1000;
  std::tm parts{};
  (utc ? gmtime_r : localtime_r)(&seconds, &parts);
  return std::format("{:04}{:02}{:02}{:02}{:02}{:02}{:03}", parts.tm_year + 1900, parts.tm_mon + 1,
                     parts.tm_mday, parts.tm_hour, parts.tm_min, parts.tm_sec, millis % 1000);
}

// Plain calendar arithmetic, which is the same in every zone.
Result<std::string> OneMillisecondLater(std::string time) {
  time.resize(17, '9');  // Old tables have times without milliseconds.
  std::tm parts{};
  if (strptime(time.substr(0, 14).c_str(), "%Y%m%d%H%M%S", &parts) == nullptr) {
    return Corrupt("the timeline has the instant ", time, ", which is not a time");
  }
  const int64_t millis = (timegm(&parts) * 1000) + ParseNumber<int>(time.substr(14)).value_or(0);
  return FormatTime(TimePoint(std::chrono::milliseconds(millis + 1)), /*utc=*/true);
}

bool IsTime(std::string_view text) {
  return !text.empty() && text.find_first_not_of("0123456789") == std::string_view::npos;
}

// From `T[_C].action[.state]`, or `T.inflight`.
std::optional<Instant> ParseInstant(const FileEntry& file, bool utc) {
  const std::vector<std::string> parts = Split(file.name, '.');
  if (file.is_folder || parts.size() < 2 || parts.size() > 3) return std::nullopt;
  const std::vector<std::string> times = Split(parts[0], '_');
  if (times.empty() || !std::ranges::all_of(times, IsTime)) return std::nullopt;
  Instant instant{.time = times[0], .action = parts[1] == "inflight" ? "commit" : parts[1]};
  if (parts.back() == "inflight") {
    instant.state = InstantState::kInflight;
  } else if (parts.size() == 2) {
    instant.state = InstantState::kCompleted;
    instant.completion_time = times.size() > 1 ? times[1] : FormatTime(file.modified, utc);
  } else if (parts.back() != "requested") {
    return std::nullopt;
  }
  return instant;
}

}  // namespace

bool Instant::writes_data() const {
  return action.ends_with("commit") || action.ends_with("compaction") || action == "clustering";
}

std::string InstantPath(const Instant& instant, int table_version) {
  const std::string stem = JoinPath(TimelineFolder(table_version), instant.time);
  if (instant.state == InstantState::kRequested) {
    return Concat(stem, ".", instant.action, ".requested");
  }
  if (instant.state == InstantState::kInflight) {
    return instant.action == "commit" ? stem + ".inflight"
                                      : Concat(stem, ".", instant.action, ".inflight");
  }
  return Concat(stem, table_version == 6 ? "" : "_" + instant.completion_time, ".", instant.action);
}

std::string WriteAction(const TableConfig& config) {
  return config.merge_on_read() ? "deltacommit" : "commit";
}

Result<Timeline> Timeline::Load(Storage& storage, const TableConfig& config) {
  ARROW_ASSIGN_OR_RAISE(const auto files, storage.List(TimelineFolder(config.version)));
  // A savepoint has the time of the commit that it saves.
  std::map<std::pair<std::string, bool>, Instant> furthest;
  for (const FileEntry& file : files) {
    const std::optional<Instant> instant = ParseInstant(file, config.utc_timeline);
    if (!instant) continue;
    Instant& known = furthest.try_emplace({instant->time, instant->action == "savepoint"}, *instant)
                         .first->second;
    if (instant->state > known.state) known = *instant;
  }
  Timeline timeline;
  timeline.utc_ = config.utc_timeline;
  for (auto& [id, instant] : furthest) timeline.instants_.push_back(std::move(instant));
  return timeline;
}

const Instant* Timeline::FindWrite(std::string_view time) const {
  const auto found = std::ranges::lower_bound(instants_, time, std::less(), &Instant::time);
  const bool matches = found != instants_.end() && found->time == time && found->writes_data();
  return matches ? &*found : nullptr;
}

bool Timeline::IsCommitted(std::string_view time) const {
  if (const Instant* write = FindWrite(time)) return write->completed();
  // Archival removes the oldest writes, but may leave savepointed ones behind.
  for (size_t i = 0; i < instants_.size(); ++i) {
    const bool saved = i + 1 < instants_.size() && instants_[i + 1].time == instants_[i].time;
    if (instants_[i].writes_data() && !saved) return time < instants_[i].time;
  }
  return false;
}

Result<std::string> Timeline::NextTime(TimePoint now) const {
  std::string latest;
  for (const Instant& instant : instants_) {
    latest = std::max({latest, instant.time, instant.completion_time});
  }
  std::string time = FormatTime(now, utc_);
  if (time > latest) return time;
  return OneMillisecondLater(latest);
}

}  // namespace weir
