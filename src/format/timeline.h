#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "format/table_config.h"
#include "storage/storage.h"

namespace weir {

enum class InstantState : uint8_t { kRequested, kInflight, kCompleted };

// One action on the timeline, in the furthest state that it has reached.
struct Instant {
  std::string time;
  std::string action;
  InstantState state = InstantState::kRequested;
  std::string completion_time;  // Empty until completed.

  bool completed() const { return state == InstantState::kCompleted; }
  // Whether it adds data files: a write, a compaction or a clustering.
  bool writes_data() const;
};

// The file that stands for `instant` in its state.
std::string InstantPath(const Instant& instant, int table_version);

// The action of an upsert, append or delete.
std::string WriteAction(const TableConfig& config);

// The place of each of some writes in an order, by instant.
using WriteOrder = std::map<std::string, size_t, std::less<>>;

// The active timeline as it was at one moment. Copies are cheap.
class Timeline {
 public:
  Timeline() = default;
  static Result<Timeline> Load(Storage& storage, const TableConfig& config);

  // The same, but the writes from place `first` on do not count as committed. All that do count
  // began by `horizon`.
  Timeline Without(std::shared_ptr<const WriteOrder> writes, size_t first,
                   std::string horizon) const;

  // Oldest first.
  const std::vector<Instant>& instants() const { return *instants_; }

  // Null unless it is on the active timeline and writes data.
  const Instant* FindWrite(std::string_view time) const;

  // Whether files of this instant count: it has completed, or has been archived.
  bool IsCommitted(std::string_view time) const;

  // Nothing that counts began after this.
  const std::string& latest_time() const { return latest_time_; }

  // The time of `now`, or the earliest time after it that is later than all on the timeline.
  Result<std::string> NextTime(TimePoint now) const;

 private:
  std::shared_ptr<const std::vector<Instant>> instants_ = std::make_shared<std::vector<Instant>>();
  std::string latest_time_;
  bool utc_ = true;
  std::shared_ptr<const WriteOrder> hidden_;
  size_t first_hidden_ = 0;
};

}  // namespace weir
