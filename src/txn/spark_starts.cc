#include "txn/spark_starts.h"

#include "base/interrupt.h"
#include "hudi/timeline/instant_time.h"
#include "hudi/timeline/rewrite_plan.h"
#include "txn/heartbeat.h"
#include "txn/table_lock.h"

namespace weir::txn {
namespace {

// The instant of a write that Spark is starting, or nothing. Its heartbeat is the first sign.
Result<std::string> FindStartingWrite(const Job& job, const hudi::TableConfig& config,
                                      const std::string& before) {
  ARROW_ASSIGN_OR_RAISE(const Heartbeats heartbeats, Heartbeats::Load(job));
  std::optional<hudi::Timeline> timeline;
  for (const auto& [time, writer] : heartbeats.all()) {
    if (time >= before || writer != Liveness::kAlive || heartbeats.IsOfWeir(time)) continue;
    if (!timeline)
      ARROW_RETURN_NOT_OK(hudi::Timeline::List(job.storage(), config).Value(&timeline));
    const hudi::Instant* listed = timeline->Find(time);  // NOLINT(*-optional-access)
    if (listed == nullptr) return time;
    if (!listed->writes_data() || listed->state != hudi::InstantState::kRequested) continue;
    // A service builds only on the files in its plan, which may be there for hours.
    const Result<hudi::RewritePlan> plan =
        hudi::ReadRewritePlan(job.context(), *listed, config.version);
    if (!plan.ok() || plan->slices.empty()) return time;
  }
  return std::string();
}

Status AwaitShownStarts(Job& job, const hudi::TableConfig& config, const std::string& before) {
  const StopScope scope(job.context().executor->cancelled());
  LockWait wait(job.options().concurrency,
                std::chrono::milliseconds(job.storage().is_object_store() ? 1000 : 50));
  while (true) {
    ARROW_ASSIGN_OR_RAISE(const std::string starting, FindStartingWrite(job, config, before));
    if (starting.empty()) return Status::OK();
    const std::string obstacle = Concat("Spark's write ", starting, " is still starting");
    if (job.holds_lock()) return Conflict(obstacle);
    const Status waited = wait.For(obstacle);
    if (Is(ErrorKind::kConflict, waited)) job.GiveUpWaiting();
    ARROW_RETURN_NOT_OK(waited);
  }
}

}  // namespace

Status AwaitSparkStarts(Job& job, const hudi::TableConfig& config, const std::string& instant,
                        std::chrono::steady_clock::time_point began) {
  if (!config.is_beside_spark) return Status::OK();
  const auto all_shown = began + job.options().concurrency.spark_start(config.version);
  while (true) {
    const auto left =
        std::chrono::ceil<std::chrono::milliseconds>(all_shown - std::chrono::steady_clock::now());
    if (left.count() <= 0) return AwaitShownStarts(job, config, instant);
    // Spark may be waiting for the lock, which the job then gives up the sooner.
    if (job.holds_lock()) ARROW_RETURN_NOT_OK(AwaitShownStarts(job, config, instant));
    ARROW_RETURN_NOT_OK(Pause(std::min(left, std::chrono::milliseconds(250))));
    ARROW_RETURN_NOT_OK(job.context().executor->CheckWanted());
  }
}

std::optional<std::string> EarliestUnshownInstant(const Job& job, const hudi::TableConfig& config,
                                                  const hudi::Timeline& timeline) {
  const Concurrency& options = job.options().concurrency;
  const std::chrono::milliseconds start = options.spark_start(config.version);
  if (!config.is_beside_spark || start.count() == 0) return std::nullopt;
  // Nobody waits for this, so it can be generous.
  return hudi::FormatInstantTime(
      job.context().clock->Now() - std::max(start, options.spark_patience()), timeline.zone());
}

}  // namespace weir::txn
