#include "format/timeline.h"

#include <algorithm>

#include "base/text.h"
#include "format/instant_time.h"

namespace weir {
namespace {

std::string TimelineFolder(int table_version) {
  return table_version == 6 ? ".hoodie" : ".hoodie/timeline";
}

// From `T[_C].action[.state]`, or `T.inflight`.
std::optional<Instant> ParseInstant(const FileEntry& file, bool utc) {
  const std::vector<std::string> parts = Split(file.name, '.');
  if (file.is_folder || parts.size() < 2 || parts.size() > 3) return std::nullopt;
  const std::vector<std::string> times = Split(parts[0], '_');
  if (times.empty() || !std::ranges::all_of(times, IsInstantTime)) return std::nullopt;
  Instant instant{.time = times[0], .action = parts[1] == "inflight" ? "commit" : parts[1]};
  if (parts.back() == "inflight") {
    instant.state = InstantState::kInflight;
  } else if (parts.size() == 2) {
    instant.state = InstantState::kCompleted;
    // A store's clock may be behind the writer's, and S3 gives whole seconds.
    instant.completion_time =
        times.size() > 1 ? times[1] : std::max(times[0], FormatInstantTime(file.modified, utc));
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
  auto instants = std::make_shared<std::vector<Instant>>();
  for (auto& [id, instant] : furthest) {
    timeline.latest_time_ =
        std::max({timeline.latest_time_, instant.time, instant.completion_time});
    instants->push_back(std::move(instant));
  }
  timeline.instants_ = std::move(instants);
  return timeline;
}

Timeline Timeline::Without(std::shared_ptr<const WriteOrder> writes, size_t first,
                           std::string horizon) const {
  Timeline earlier = *this;
  earlier.hidden_ = std::move(writes);
  earlier.first_hidden_ = first;
  earlier.latest_time_ = std::move(horizon);
  return earlier;
}

const Instant* Timeline::FindWrite(std::string_view time) const {
  const auto found = std::ranges::lower_bound(instants(), time, std::less(), &Instant::time);
  const bool matches = found != instants().end() && found->time == time && found->writes_data();
  return matches ? &*found : nullptr;
}

bool Timeline::IsCommitted(std::string_view time) const {
  if (hidden_ != nullptr) {
    const auto place = hidden_->find(time);
    if (place != hidden_->end() && place->second >= first_hidden_) return false;
  }
  if (const Instant* write = FindWrite(time)) return write->completed();
  // Archival removes the oldest writes, but may leave savepointed ones behind.
  const std::vector<Instant>& all = instants();
  for (size_t i = 0; i < all.size(); ++i) {
    const bool saved = i + 1 < all.size() && all[i + 1].time == all[i].time;
    if (all[i].writes_data() && !saved) return time < all[i].time;
  }
  return false;
}

Result<std::string> Timeline::NextTime(TimePoint now) const {
  std::string time = FormatInstantTime(now, utc_);
  if (time > latest_time_) return time;
  return OneMillisecondLater(latest_time_);
}

}  // namespace weir
