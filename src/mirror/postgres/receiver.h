#pragma once

#include <condition_variable>
#include <map>
#include <thread>

#include "base/time.h"
#include "mirror/postgres/change_log.h"
#include "mirror/postgres/connection.h"
#include "mirror/postgres/pgoutput.h"

namespace weir::mirror {

// The most that one row may take on the wire, where bytes are twice their size.
inline int64_t MostMessageBytes(const MemoryBudget& budget) { return budget.limit_bytes() / 14; }

// Whole transactions, by table.
struct Received {
  std::map<Oid, ChangeLog> tables;
  int64_t bytes = 0;
  Lsn position = 0;
  TimePoint last_commit_time;  // By the server's clock.
};

// Streams from a slot on a thread of its own, so that the server decodes while the tables are
// written, and never takes a long commit for a dead client. Thread-safe.
class Receiver {
 public:
  // Starts the stream in the session, or fails with kConflict if the slot is in use. Once
  // `enough_bytes` are waiting, it reads no further transaction.
  static Result<std::unique_ptr<Receiver>> Start(Database& database, Connection replication,
                                                 const std::string& slot,
                                                 const std::string& publication, Lsn from,
                                                 int64_t enough_bytes);
  Receiver(Database& database, Connection replication, Lsn from, int64_t enough_bytes);

  struct Progress {
    int64_t bytes = 0;  // That are waiting.
    Lsn position = 0;
  };
  // Waits up to that long for `is_enough`. It fails once the stream has.
  Result<Progress> Wait(std::chrono::milliseconds time,
                        const std::function<bool(const Progress&)>& is_enough);
  // All that has come since the last time. Nothing if a transaction is still coming in after
  // `time`.
  Result<std::optional<Received>> Take(std::chrono::milliseconds time);
  // Lets the server forget the log before that position. It is told within a moment, and at the
  // end.
  void Confirm(Lsn position) { confirmed_ = position; }

 private:
  Status Stream(const std::stop_token& closing);
  Status Report(bool is_asked);
  Status Handle(std::string_view message) REQUIRES(mutex_);
  Status AddChange(std::string_view message) REQUIRES(mutex_);
  ChangeLog& LogOf(Oid table) REQUIRES(mutex_);
  Received Cut() REQUIRES(mutex_);

  Database& database_;
  MemoryBudget& budget_ = MemoryBudget::OfProcess();
  const int64_t enough_bytes_;
  std::atomic<Lsn> confirmed_ = 0;

  // Only the thread touches these.
  Connection connection_;
  Lsn reported_ = 0;
  std::chrono::steady_clock::time_point reported_at_;
  std::map<Oid, std::string> relations_;  // The latest message of each.
  std::vector<Oid> announced_;            // Those that have come since the last change.
  RowMessage row_;

  Mutex mutex_;
  std::condition_variable changed_;
  Received open_ GUARDED_BY(mutex_);
  std::set<Oid> described_ GUARDED_BY(mutex_);  // Whose logs have their latest relation.
  Lsn transaction_ GUARDED_BY(mutex_) = 0;      // The commit of the one that is coming in, if any.
  bool is_cut_wanted_ GUARDED_BY(mutex_) = false;
  std::optional<Received> cut_ GUARDED_BY(mutex_);
  std::function<bool(const Progress&)> is_enough_ GUARDED_BY(mutex_);
  Status failure_ GUARDED_BY(mutex_);
  std::jthread thread_;
};

}  // namespace weir::mirror
