#include "txn/heartbeat.h"

#include "hudi/timeline/instant_time.h"
#include "txn/table_lock.h"

namespace weir::txn {
namespace {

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

Result<std::unique_ptr<Heartbeat>> Heartbeat::Start(const TableLock& lock,
                                                    const std::string& instant) {
  const Concurrency& options = lock.job().options().concurrency;
  auto heartbeat = std::make_unique<Heartbeat>();
  heartbeat->clock_ = lock.context().clock;
  heartbeat->allowed_ = options.heartbeat_timeout() * 9 / 10;
  heartbeat->last_beat_ = heartbeat->clock_->Now();
  const std::shared_ptr<Storage> storage = lock.context().storage;
  const std::string path = HeartbeatPath(instant);
  if (storage->is_object_store()) {
    heartbeat->renew_ = [storage, path] { return storage->Put(path, kOwnMark); };
    ARROW_RETURN_NOT_OK(heartbeat->renew_());
  } else {
    // It gets its name last, or a kill could leave an empty one, which looks like Hudi's.
    ARROW_ASSIGN_OR_RAISE(const auto staged, storage->OnDisk(".hoodie/weir/new_heartbeat"));
    ARROW_ASSIGN_OR_RAISE(const std::shared_ptr<DiskFile> file, storage->OnDisk(path));
    ARROW_RETURN_NOT_OK(file->CreateHeld(kOwnMark, *staged));
    heartbeat->renew_ = [file] { return file->Touch(); };
  }
  // More often than it must, so that one slow request is no harm.
  heartbeat->ticker_.emplace(std::chrono::milliseconds((options.heartbeat_ms / 3) + 1),
                             [own = heartbeat.get()] { return own->Beat(); });
  return heartbeat;
}

Status Heartbeat::Beat() {
  const TimePoint start = clock_->Now();
  ARROW_RETURN_NOT_OK(renew_());
  has_lapsed_ = has_lapsed();
  last_beat_ = start;
  return Status::OK();
}

Result<Heartbeats> Heartbeats::Load(const Job& job, Storage* listed_in) {
  // A store gives whole seconds.
  const TimePoint oldest = job.context().clock->Now() -
                           job.options().concurrency.heartbeat_timeout() - std::chrono::seconds(1);
  ARROW_ASSIGN_OR_RAISE(const auto files,
                        (listed_in != nullptr ? *listed_in : job.storage()).List(kHeartbeatFolder));
  Heartbeats heartbeats;
  for (const FileEntry& file : files) {
    if (!hudi::IsInstantTime(file.name)) continue;
    if (!IsHeartbeatOfHudi(file)) heartbeats.of_weir_.insert(file.name);
    Liveness& liveness = heartbeats.by_instant_[file.name] =
        file.modified < oldest ? Liveness::kSilent : Liveness::kAlive;
    if (job.storage().is_object_store()) continue;
    ARROW_ASSIGN_OR_RAISE(const auto on_disk, job.storage().OnDisk(HeartbeatPath(file.name)));
    if (const DiskFile::Glance seen = on_disk->Look(); seen.start == kOwnMark && seen.is_held)
      liveness = *seen.is_held ? Liveness::kAlive : Liveness::kEnded;
  }
  return heartbeats;
}

}  // namespace weir::txn
