#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "hudi/held_lock.h"
#include "hudi/properties/table_config.h"
#include "storage/storage.h"

namespace weir::hudi {

// kUnknown is for a record that names none of the others.
enum class Action : uint8_t {
  kUnknown,
  kCommit,
  kDeltaCommit,
  kReplaceCommit,
  kCompaction,
  kLogCompaction,
  kClustering,
  kClean,
  kRollback,
  kRestore,
  kSavepoint,
  kIndexing
};

// Hudi's word for it, in names of files and in records.
std::string_view ActionWord(Action action);
Action ParseAction(std::string_view word);
std::ostream& operator<<(std::ostream& out, Action action);
template <typename Json>
void to_json(Json& json, Action action) {
  json = ActionWord(action);
}

enum class InstantState : uint8_t { kRequested, kInflight, kCompleted };

// One action on the timeline, in the furthest state that it has reached.
struct Instant {
  std::string time;
  Action action = Action::kUnknown;
  InstantState state = InstantState::kRequested;
  std::string completion_time;       // Empty until completed.
  std::optional<Action> planned_as;  // The action of its pending files, where that is another.

  bool completed() const { return state == InstantState::kCompleted; }
  // Whether it adds data files: a write, a compaction or a clustering.
  bool writes_data() const { return action >= Action::kCommit && action <= Action::kClustering; }
  // Of base files or of logs. Only a pending instant can be one.
  bool is_compaction() const {
    return action == Action::kCompaction || action == Action::kLogCompaction;
  }
  bool is_completed_write() const { return completed() && writes_data(); }
  bool is_pending_write() const { return !completed() && writes_data(); }

  // The same instant in a pending state.
  Instant Requested() const { return {time, planned_as.value_or(action)}; }
  Instant Inflight() const { return {time, Requested().action, InstantState::kInflight}; }
};

std::string TimelineFolder(int table_version);
// The file that stands for `instant` in its state.
std::string InstantPath(const Instant& instant, int table_version);

// The action of an upsert, append or delete.
Action WriteAction(const TableConfig& config);

// The action that a clustering is pending as.
Action ClusteringAction(const TableConfig& config);
// The action that one which is pending as `action` completes as.
Action CompletedAction(Action action);

// The place of each of some writes in an order, by instant.
using WriteOrder = std::map<std::string, size_t, std::less<>>;

// The zone that an instant of a local timeline was written in, as its file's time shows.
struct SeenZone {
  TimeZone zone;
  TimePoint when;

  std::chrono::seconds offset() const { return zone.OffsetAt(when); }
};

// The active timeline as it was at one moment. Copies are cheap.
class Timeline {
 public:
  Timeline() = default;
  // A listing is not atomic, so without the lock this lists until two agree on what has completed.
  static Result<Timeline> Load(Storage& storage, const TableConfig& config,
                               const HeldLock* lock = nullptr);
  // For one that was listed: itself if another listing agrees, and otherwise what Load gives.
  Result<Timeline> Confirmed(Storage& storage, const TableConfig& config) const;
  // Spares this process that second listing for as long as nothing else completes. It must be
  // whole, as one is that was listed under the lock.
  void RememberAsWhole(Storage& storage, const TableConfig& config) const;
  // One listing. Beside an archival it can show a commit, and miss a later one.
  static Result<Timeline> List(Storage& storage, const TableConfig& config);

  // A copy in which a pending instant has completed, as `completed`.
  Timeline With(const Instant& completed) const;
  // A copy in which the `undone` instants have not completed.
  Timeline Undoing(const std::vector<Instant>& undone) const;

  // A copy in which the writes from place `first` on do not count as committed. All that do count
  // began by `horizon`.
  Timeline Without(std::shared_ptr<const WriteOrder> writes, size_t first,
                   std::string horizon) const;

  // The zone of its latest instants.
  const TimeZone& zone() const { return zone_; }
  // The latest zone that its files show, whatever we were told.
  const std::optional<SeenZone>& seen_zone() const { return seen_zone_; }

  // Oldest first.
  const std::vector<Instant>& instants() const { return *instants_; }

  // Null unless it is on the active timeline. Never a savepoint.
  const Instant* Find(std::string_view time) const;
  // Null unless it is on the active timeline, and writes data.
  const Instant* FindWrite(std::string_view time) const;

  // The completed writes, in the order that they completed.
  std::vector<Instant> Commits() const;
  // The same without copies, for what runs with every command. They live as long as the timeline.
  std::vector<const Instant*> CommitsInPlace() const;
  size_t CountCommits() const;
  // The completed savepoints, oldest first.
  std::vector<Instant> Savepoints() const;

  // Writes that began before this and are not on the timeline have been archived. May be empty.
  std::string_view archived_before() const;
  bool HasSameCompleted(const Timeline& other) const;

  // Whether files of this instant count: it has completed, or has been archived.
  bool IsCommitted(std::string_view time) const;

  // Nothing that counts began after this.
  const std::string& latest_time() const { return latest_time_; }

  // The latest time in the listing, hidden writes included.
  const std::string& listed_up_to() const { return listed_up_to_; }

  // The time of `now`, or the earliest time after it that is later than all on the timeline.
  Result<std::string> NextTime(TimePoint now, const std::string& also_after = "") const;

 private:
  std::shared_ptr<const std::vector<Instant>> instants_ = std::make_shared<std::vector<Instant>>();
  std::string latest_time_;
  std::string listed_up_to_;
  TimeZone zone_;
  std::optional<SeenZone> seen_zone_;
  std::shared_ptr<const WriteOrder> hidden_;
  size_t first_hidden_ = 0;
};

}  // namespace weir::hudi
