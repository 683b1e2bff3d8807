#include "txn/heartbeat.h"

#include "hudi/timeline/instant_time.h"

namespace weir::txn {
namespace {

constexpr const char* kHeartbeatFolder = ".hoodie/.heartbeat";

bool IsHeartbeatOfHudi(const FileEntry& file) {
  return file.size == 0 && hudi::IsInstantTime(file.name);
}

}  // namespace

std::string HeartbeatPath(const std::string& instant) {
  return JoinPath(kHeartbeatFolder, instant);
}

Result<bool> HasHeartbeatOfHudi(Storage& storage) {
  ARROW_ASSIGN_OR_RAISE(const auto files, storage.List(kHeartbeatFolder));
  return std::ranges::any_of(files, IsHeartbeatOfHudi);
}

Result<std::unique_ptr<Heartbeat>> Heartbeat::Start(const Job& job, const std::string& instant) {
  const Concurrency& options = job.options().concurrency;
  auto heartbeat = std::make_unique<Heartbeat>();
  heartbeat->clock_ = job.context().clock;
  heartbeat->allowed_ = options.heartbeat_timeout() * 9 / 10;
  heartbeat->last_beat_ = heartbeat->clock_->Now();
  ARROW_ASSIGN_OR_RAISE(heartbeat->sign_, job.storage().StartHeartbeat(HeartbeatPath(instant)));
  // More often than it must, so that one slow request is no harm.
  heartbeat->ticker_.emplace(std::chrono::milliseconds((options.heartbeat_ms / 3) + 1),
                             [own = heartbeat.get()] { return own->Beat(); });
  return heartbeat;
}

Status Heartbeat::Beat() {
  const TimePoint start = clock_->Now();
  ARROW_RETURN_NOT_OK(sign_->Renew());
  has_lapsed_ = has_lapsed();
  last_beat_ = start;
  return Status::OK();
}

Result<Heartbeats> Heartbeats::Load(const Job& job) {
  // A store gives whole seconds.
  const TimePoint oldest = job.context().clock->Now() -
                           job.options().concurrency.heartbeat_timeout() - std::chrono::seconds(1);
  ARROW_ASSIGN_OR_RAISE(const auto files, job.storage().List(kHeartbeatFolder));
  Heartbeats heartbeats;
  for (const FileEntry& file : files) {
    if (!hudi::IsInstantTime(file.name)) continue;
    if (!IsHeartbeatOfHudi(file)) heartbeats.of_weir_.insert(file.name);
    const HeartbeatOwner holder = job.storage().OwnerOfHeartbeat(HeartbeatPath(file.name));
    Liveness& liveness = heartbeats.by_instant_[file.name] = Liveness::kAlive;
    if (holder == HeartbeatOwner::kEnded) liveness = Liveness::kEnded;
    if (holder == HeartbeatOwner::kUnknown && file.modified < oldest) liveness = Liveness::kSilent;
  }
  return heartbeats;
}

}  // namespace weir::txn
