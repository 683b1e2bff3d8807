#include "write/spark_starts.h"

#include "base/interrupt.h"
#include "storage/lock_wait.h"
#include "write/heartbeat.h"

namespace weir {
namespace {

// Its instant, or nothing. A heartbeat is the first that Spark shows of a write.
Result<std::string> FindStartingWrite(const Job& job, const TableConfig& config,
                                      const std::string& before) {
  ARROW_ASSIGN_OR_RAISE(const Heartbeats heartbeats, Heartbeats::Load(job));
  ARROW_ASSIGN_OR_RAISE(const Timeline timeline, Timeline::List(job.storage(), config));
  for (const auto& [time, writer] : heartbeats.all()) {
    if (time >= before || writer != Liveness::kAlive || timeline.IsCommitted(time)) continue;
    const Instant* listed = timeline.Find(time);
    if (listed == nullptr || (listed->writes_data() && listed->state == InstantState::kRequested))
      return time;
  }
  return std::string();
}

}  // namespace

Status AwaitSparkStarts(Job& job, const TableConfig& config, const std::string& instant,
                        std::chrono::steady_clock::time_point began) {
  if (!config.is_beside_spark) return Status::OK();
  Concurrency options = job.options().concurrency;
  options.cancelled = job.context().executor->cancelled();
  // Only from 1.1 on, which version 9 needs, does Hudi take and publish an instant under one lock.
  const auto shown =
      began + std::chrono::milliseconds(config.version < 9 ? options.spark_start_ms : 0);
  while (std::chrono::steady_clock::now() < shown) {
    ARROW_RETURN_NOT_OK(job.context().executor->CheckWanted());
    ARROW_RETURN_NOT_OK(Pause(std::chrono::milliseconds(20)));
  }
  LockWait wait(options, std::chrono::milliseconds(job.storage().is_object_store() ? 1000 : 50));
  while (true) {
    ARROW_ASSIGN_OR_RAISE(const std::string starting, FindStartingWrite(job, config, instant));
    if (starting.empty()) return Status::OK();
    const std::string obstacle = Concat("Spark's write ", starting, " is still starting");
    if (job.holds_lock()) return Conflict(obstacle);
    const Status waited = wait.For(obstacle);
    if (Is(ErrorKind::kConflict, waited)) job.GiveUpWaiting();
    ARROW_RETURN_NOT_OK(waited);
  }
}

}  // namespace weir
