#pragma once

#include <atomic>
#include <map>
#include <set>

#include "base/ticker.h"
#include "base/time.h"
#include "storage/storage.h"

namespace weir::txn {

class Job;
class TableLock;

constexpr const char* kHeartbeatFolder = ".hoodie/.heartbeat";
std::string HeartbeatPath(const std::string& instant);

// Whether a writer of Hudi's has a heartbeat, however old.
Result<bool> HasHeartbeatOfHudi(Storage& storage);

// Shows that the writer of an instant is alive, for as long as this is. Its file stays behind.
// On a disk the file is held too, by which others tell at once that the writer has died.
class Heartbeat {
 public:
  static Result<std::unique_ptr<Heartbeat>> Start(const TableLock& lock,
                                                  const std::string& instant);

  // Whether it has ever been silent for so long that others may have taken its writer for dead.
  bool has_lapsed() const { return has_lapsed_ || clock_->Now() - last_beat_.load() > allowed_; }

 private:
  Status Beat();

  std::shared_ptr<Clock> clock_;
  std::chrono::milliseconds allowed_{};
  std::function<Status()> renew_;
  std::atomic<TimePoint> last_beat_;
  std::atomic<bool> has_lapsed_ = false;
  std::optional<Ticker> ticker_;
};

// Hudi takes all but the first for dead.
enum class Liveness : uint8_t {
  kAlive,
  kEnded,   // Its process has certainly ended.
  kSilent,  // Its file has not been renewed for too long.
  kNoSign,
};

// The table's heartbeats at one moment.
class Heartbeats {
 public:
  // It lists them in the job's storage, unless it is given another.
  static Result<Heartbeats> Load(const Job& job, Storage* listed_in = nullptr);

  Liveness Of(const std::string& instant) const {
    const auto found = by_instant_.find(instant);
    return found == by_instant_.end() ? Liveness::kNoSign : found->second;
  }
  bool IsAlive(const std::string& instant) const { return Of(instant) == Liveness::kAlive; }
  bool IsOfWeir(const std::string& instant) const { return of_weir_.contains(instant); }
  const std::map<std::string, Liveness>& all() const { return by_instant_; }

 private:
  std::map<std::string, Liveness> by_instant_;
  std::set<std::string> of_weir_;
};

}  // namespace weir::txn
