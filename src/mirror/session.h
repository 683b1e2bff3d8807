#pragma once

#include <deque>

#include "mirror/copier.h"
#include "mirror/start.h"

namespace weir::mirror {

// A mirror's work on one set of connections. After a failure, the next session starts from what is
// stored.
class Session {
 public:
  // The arguments must outlive it. It ends its work once `stopping` is set, but for the commits of
  // changes that are under way.
  Session(const Root& root, const std::string& address, const MirrorOptions& options,
          const std::stop_token& stopping);
  ~Session() { ending_.request_stop(); }

  // Without `follow`, it returns once it has caught up. It fails then if a table is stopped.
  Status Run();

  bool has_started() const { return receiver_ != nullptr; }
  bool has_advanced() const { return has_advanced_; }
  bool was_disconnected() const { return database_.was_lost; }
  // What Run has last told `on_status`, as it would be by now.
  MirrorStatus StatusWhenDisconnected() const;

 private:
  using Time = std::chrono::steady_clock::time_point;

  Status Follow(Connection& control);
  Status Explain(Connection& control, const Status& failure);
  // Gives whether a round is due, with the changes that have come.
  Result<bool> AwaitRound(Time survey_due);
  Target::Setup SetupFor(const std::string& folder, const ListedTable& table);
  Status Survey(Connection& control);
  Result<std::map<Oid, SourceTable>> Publish(Connection& control, const std::vector<Oid>& tables);
  Status Apply(Received received);
  void StartCopies();
  Status SaveAndConfirm();
  Status Report(Connection& control);
  bool HasCaughtUp() const;
  Status FirstProblem() const;

  const Root& root_;
  const MirrorOptions& options_;
  std::stop_source ending_;
  std::stop_callback<std::function<void()>> on_stopping_;
  Database database_;
  std::string source_;
  Mutex telling_;  // Held during a call to the user.
  MirrorState state_;
  std::optional<MirrorState> saved_;
  Lsn end_at_start_ = 0;
  Lsn streamed_ = 0;  // The replicas have been given the changes before it.
  Lsn goal_ = 0;      // Without `follow`.
  Time round_due_;
  std::atomic<bool> has_rewritten_ = false;  // A table in this round.
  bool has_made_a_round_ = false;
  bool has_advanced_ = false;
  // When the log has had which ends, from the oldest that the tables lack.
  std::deque<std::pair<Lsn, TimePoint>> ends_;
  std::optional<Slot> slot_;
  std::string unmatched_;
  std::map<Oid, Time> locked_until_;  // Before which a table is not tried for the publication.
  Executor writers_;
  std::map<std::string, std::unique_ptr<Replica>> replicas_;  // By folder.
  std::unique_ptr<Receiver> receiver_;
  std::unique_ptr<Copier> copier_;
};

}  // namespace weir::mirror
