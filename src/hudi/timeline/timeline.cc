#include "hudi/timeline/timeline.h"

#include <algorithm>
#include <array>
#include <ranges>
#include <span>

#include "base/hash.h"
#include "base/text.h"
#include "hudi/timeline/instant_time.h"
#include "hudi/timeline/timeline_folder.h"
#include "storage/object/client.h"

namespace weir::hudi {
namespace {

constexpr auto kActionWords = std::to_array<std::string_view>(
    {"", "commit", "deltacommit", "replacecommit", "compaction", "logcompaction", "clustering",
     "clean", "rollback", "restore", "savepoint", "indexing"});

std::string DigestOfCompleted(const Timeline& timeline) {
  std::string times;
  for (const Instant& instant : timeline.instants()) {
    if (instant.completed()) times += instant.time + ' ';
  }
  return Concat(Hash64(times));
}

// What the name of a timeline file says. A long timeline has thousands, so nothing is copied.
struct InstantFile {
  const FileEntry* file = nullptr;
  std::string_view time;
  std::string_view completion_time;  // Empty unless the name has it.
  Action action = Action::kUnknown;
  InstantState state = InstantState::kRequested;
  uint64_t place = 0;  // The time's first digits as a number, which is far quicker to sort by.
};

// From `T[_C].action[.state]`, or `T.inflight`.
std::optional<InstantFile> ParseInstant(const FileEntry& file) {
  const auto cut = [](std::string_view text, char separator) {
    const size_t at = text.find(separator);
    return std::pair(text.substr(0, at), at == std::string_view::npos ? "" : text.substr(at + 1));
  };
  const auto [times, words] = cut(file.name, '.');
  const auto [time, completion_time] = cut(times, '_');
  const auto [action, state] = cut(words, '.');
  if (file.is_folder || !IsInstantTime(time) || words.ends_with('.') ||
      (time.size() < times.size() && !IsInstantTime(completion_time)))
    return std::nullopt;
  InstantFile parsed{&file, time, completion_time,
                     action == "inflight" ? Action::kCommit : ParseAction(action)};
  if (parsed.action == Action::kUnknown) return std::nullopt;  // Hudi passes over it too.
  constexpr size_t kPlaceDigits = 17;
  for (size_t i = 0; i < kPlaceDigits; ++i)
    parsed.place = (10 * parsed.place) + (i < time.size() ? time[i] - '0' : 0);
  if (state == "inflight" || words == "inflight") {
    parsed.state = InstantState::kInflight;
  } else if (state.empty()) {
    parsed.state = InstantState::kCompleted;
  } else if (state != "requested") {
    return std::nullopt;
  }
  return parsed;
}

bool ShowsZone(const FileEntry& file) { return file.name.ends_with("commit.requested"); }

// Nothing records a local timeline's zone, but a write's first file is made a moment after its
// instant. In a copied table a file's time may fit by chance, so an older one must fit like
// another.
std::map<std::string, SeenZone> ZonesSeenIn(const std::vector<InstantFile>& files) {
  std::map<std::string, SeenZone> fitting;
  std::string newest;
  for (const InstantFile& parsed : files) {
    if (!ShowsZone(*parsed.file)) continue;
    newest = parsed.time;
    if (const auto zone = ZoneOfInstant(newest, parsed.file->modified, TimeZone::OfProcess()))
      fitting.emplace(newest, SeenZone{*zone, parsed.file->modified});
  }
  std::map<std::chrono::seconds, int> votes;
  for (const auto& [time, seen] : fitting) ++votes[seen.offset()];
  std::erase_if(fitting, [&](const auto& entry) {
    return entry.first != newest && votes[entry.second.offset()] < 2;
  });
  return fitting;
}

// Each zone that was seen holds from its instant on, and the first from the start.
TimeZone ZoneFor(const std::string& file_name, const std::map<std::string, SeenZone>& seen,
                 const TableConfig& config) {
  if (config.utc_timeline) return {};
  if (config.spark_zone || seen.empty()) return config.spark_zone.value_or(TimeZone::OfProcess());
  const auto after = seen.upper_bound(file_name);
  return (after == seen.begin() ? after : std::prev(after))->second.zone;
}

// From the files of one action, in the order of their names.
Instant FurthestOf(std::span<const InstantFile> files, const std::map<std::string, SeenZone>& seen,
                   const TableConfig& config) {
  const InstantFile* furthest = files.data();
  Action planned_as = furthest->action;
  for (const InstantFile& file : files) {
    if (file.state != InstantState::kCompleted &&
        (file.state > furthest->state || file.action != furthest->action))
      planned_as = file.action;
    if (file.state > furthest->state) furthest = &file;
  }
  Instant instant{std::string(furthest->time), furthest->action, furthest->state};
  if (planned_as != instant.action) instant.planned_as = planned_as;
  if (!instant.completed()) return instant;
  instant.completion_time = furthest->completion_time;
  if (instant.completion_time.empty()) {
    // A store's clock may be behind the writer's, and S3 gives whole seconds.
    const FileEntry& file = *furthest->file;
    instant.completion_time =
        std::max(instant.time, FormatInstantTime(file.modified, ZoneFor(file.name, seen, config)));
  }
  return instant;
}

}  // namespace

std::string_view ActionWord(Action action) { return kActionWords.at(static_cast<size_t>(action)); }

Action ParseAction(std::string_view word) {
  const auto* found = std::ranges::find(kActionWords, word);
  return found == kActionWords.end() ? Action::kUnknown
                                     : static_cast<Action>(found - kActionWords.begin());
}

std::ostream& operator<<(std::ostream& out, Action action) { return out << ActionWord(action); }

std::string TimelineFolder(int table_version) {
  return table_version == 6 ? ".hoodie" : ".hoodie/timeline";
}

std::string InstantPath(const Instant& instant, int table_version) {
  const std::string stem = JoinPath(TimelineFolder(table_version), instant.time);
  if (instant.state == InstantState::kRequested) {
    return Concat(stem, ".", instant.action, ".requested");
  }
  if (instant.state == InstantState::kInflight) {
    return instant.action == Action::kCommit ? stem + ".inflight"
                                             : Concat(stem, ".", instant.action, ".inflight");
  }
  return Concat(stem, table_version == 6 ? "" : "_" + instant.completion_time, ".", instant.action);
}

Action WriteAction(const TableConfig& config) {
  return config.merge_on_read() ? Action::kDeltaCommit : Action::kCommit;
}

Action ClusteringAction(const TableConfig& config) {
  return config.version == 6 ? Action::kReplaceCommit : Action::kClustering;
}

Action CompletedAction(Action action) {
  if (action == Action::kCompaction) return Action::kCommit;
  return action == Action::kClustering ? Action::kReplaceCommit : action;
}

Result<Timeline> Timeline::Load(Storage& storage, const TableConfig& config, const HeldLock* lock) {
  ARROW_ASSIGN_OR_RAISE(Timeline listed, List(storage, config));
  return lock != nullptr ? listed : listed.Confirmed(storage, config);
}

void Timeline::RememberAsWhole(Storage& storage, const TableConfig& config) const {
  if (const auto [client, key] = storage.InStore(TimelineFolder(config.version)); client != nullptr)
    client->cache().Note(key, DigestOfCompleted(*this));
}

Result<Timeline> Timeline::Confirmed(Storage& storage, const TableConfig& config) const {
  const auto [client, key] = storage.InStore(TimelineFolder(config.version));
  if (client != nullptr && client->cache().NoteOn(key) == DigestOfCompleted(*this)) return *this;
  constexpr int kMostListings = 100;
  Timeline before = *this;
  for (int listing = 1; listing < kMostListings; ++listing) {
    ARROW_ASSIGN_OR_RAISE(Timeline after, List(storage, config));
    if (after.HasSameCompleted(before)) {
      after.RememberAsWhole(storage, config);
      return after;
    }
    before = std::move(after);
  }
  return Conflict(storage.Describe(""), " changes quicker than it can be listed; try again");
}

Result<Timeline> Timeline::List(Storage& storage, const TableConfig& config) {
  const auto needs_time = [&](const FileEntry& file) {
    const std::string_view name = file.name;
    if (name.ends_with(".requested")) return !config.utc_timeline && ShowsZone(file);
    return !name.ends_with(".inflight") && name.find('_') == std::string_view::npos;
  };
  ARROW_ASSIGN_OR_RAISE(const std::vector<FileEntry> entries,
                        ListTimelineFolder(storage, TimelineFolder(config.version), needs_time));
  std::vector<InstantFile> files;
  files.reserve(entries.size());
  for (const FileEntry& entry : entries) {
    if (const auto parsed = ParseInstant(entry)) files.push_back(*parsed);
  }
  // A savepoint has the time of the commit that it saves.
  const auto action_of = [](const InstantFile& file) {
    return std::pair(file.time, file.action == Action::kSavepoint);
  };
  std::ranges::sort(files, [&](const InstantFile& a, const InstantFile& b) {
    if (a.place != b.place) return a.place < b.place;
    const auto order = action_of(a) <=> action_of(b);
    return order != 0 ? order < 0 : a.file->name < b.file->name;
  });
  const auto seen = config.utc_timeline ? std::map<std::string, SeenZone>() : ZonesSeenIn(files);
  Timeline timeline;
  if (!seen.empty()) timeline.seen_zone_ = seen.rbegin()->second;
  timeline.zone_ = ZoneFor(seen.empty() ? "" : seen.rbegin()->first, seen, config);
  auto instants = std::make_shared<std::vector<Instant>>();
  for (auto first = files.begin(); first != files.end();) {
    const auto end = std::find_if(first, files.end(), [&](const InstantFile& file) {
      return action_of(file) != action_of(*first);
    });
    const Instant& instant = instants->emplace_back(FurthestOf({first, end}, seen, config));
    timeline.latest_time_ =
        std::max(timeline.latest_time_, std::max(instant.time, instant.completion_time));
    first = end;
  }
  timeline.instants_ = std::move(instants);
  timeline.listed_up_to_ = timeline.latest_time_;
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

Timeline Timeline::With(const Instant& completed) const {
  auto changed = std::make_shared<std::vector<Instant>>(instants());
  Instant& own = (*changed)[Find(completed.time) - instants().data()];
  const Action planned_as = own.Requested().action;
  own = completed;
  if (planned_as != own.action) own.planned_as = planned_as;
  Timeline later = *this;
  later.instants_ = std::move(changed);
  later.listed_up_to_ = later.latest_time_ = std::max(latest_time_, completed.completion_time);
  return later;
}

Timeline Timeline::Undoing(const std::vector<Instant>& undone) const {
  auto changed = std::make_shared<std::vector<Instant>>(instants());
  for (Instant& instant : *changed) {
    if (instant.is_completed_write() &&
        std::ranges::count(undone, instant.time, &Instant::time) > 0) {
      instant.state = InstantState::kInflight;
      instant.completion_time.clear();
    }
  }
  Timeline earlier = *this;
  earlier.instants_ = std::move(changed);
  return earlier;
}

const Instant* Timeline::Find(std::string_view time) const {
  const auto found = std::ranges::lower_bound(instants(), time, std::less(), &Instant::time);
  const bool matches =
      found != instants().end() && found->time == time && found->action != Action::kSavepoint;
  return matches ? &*found : nullptr;
}

const Instant* Timeline::FindWrite(std::string_view time) const {
  const Instant* found = Find(time);
  return found != nullptr && found->writes_data() ? found : nullptr;
}

std::vector<Instant> Timeline::Commits() const {
  const std::vector<const Instant*> in_place = CommitsInPlace();
  std::vector<Instant> commits;
  commits.reserve(in_place.size());
  for (const Instant* commit : in_place) commits.push_back(*commit);
  return commits;
}

std::vector<const Instant*> Timeline::CommitsInPlace() const {
  std::vector<const Instant*> commits;
  for (const Instant& instant : instants()) {
    if (instant.is_completed_write()) commits.push_back(&instant);
  }
  if (!std::ranges::is_sorted(commits, {}, &Instant::completion_time))
    std::ranges::stable_sort(commits, {}, &Instant::completion_time);
  return commits;
}

size_t Timeline::CountCommits() const {
  return std::ranges::count_if(instants(), &Instant::is_completed_write);
}

std::vector<Instant> Timeline::Savepoints() const {
  std::vector<Instant> savepoints;
  std::ranges::copy_if(instants(), std::back_inserter(savepoints), [](const Instant& instant) {
    return instant.action == Action::kSavepoint && instant.completed();
  });
  return savepoints;
}

// Archival removes the oldest writes, but may leave savepointed ones behind.
std::string_view Timeline::archived_before() const {
  const std::vector<Instant>& all = instants();
  std::string_view last_saved;
  for (size_t i = 0; i < all.size(); ++i) {
    if (!all[i].writes_data()) continue;
    if (i + 1 == all.size() || all[i + 1].time != all[i].time) return all[i].time;
    last_saved = all[i].time;
  }
  return last_saved;
}

bool Timeline::HasSameCompleted(const Timeline& other) const {
  const auto completed = std::views::filter(&Instant::completed);
  return std::ranges::equal(instants() | completed, other.instants() | completed, {},
                            &Instant::time, &Instant::time);
}

bool Timeline::IsCommitted(std::string_view time) const {
  if (hidden_ != nullptr) {
    const auto place = hidden_->find(time);
    if (place != hidden_->end() && place->second >= first_hidden_) return false;
  }
  if (const Instant* write = FindWrite(time)) return write->completed();
  return time < archived_before();
}

Result<std::string> Timeline::NextTime(TimePoint now, const std::string& also_after) const {
  return TimeAfter(std::max(latest_time_, also_after), now, zone_);
}

}  // namespace weir::hudi
