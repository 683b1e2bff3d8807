#include "write/transaction.h"

#include <thread>

#include "format/config_files.h"
#include "format/partition_path.h"
#include "write/write_gate.h"

namespace weir {
namespace {

template <typename... Parts>
Status Conflict(const Parts&... parts) {
  return MakeError(ErrorKind::kConflict, Concat(parts..., "; nothing was committed, so try again"));
}

}  // namespace

Transaction::~Transaction() {
  // If this fails, the instant stays pending with its markers, as after a crash.
  if (must_abort_) std::ignore = Guarded([&] { return Abort(); });
}

Status Transaction::Begin() {
  ARROW_ASSIGN_OR_RAISE(const auto lock, context_.storage->Lock(".hoodie"));
  ARROW_ASSIGN_OR_RAISE(const Timeline timeline, CheckForRivals());
  ARROW_ASSIGN_OR_RAISE(instant_.time, timeline.NextTime(context_.clock->Now()));
  began_ = std::chrono::steady_clock::now();
  instant_.action = WriteAction(snapshot_.config);
  must_abort_ = true;
  ARROW_ASSIGN_OR_RAISE(must_abort_,
                        context_.storage->PutIfAbsent(PathIn(InstantState::kRequested), ""));
  if (!must_abort_) return Conflict("another writer took the instant ", instant_.time);
  return context_.storage->PutIfAbsent(PathIn(InstantState::kInflight), "").status();
}

Status Transaction::Announce(const std::string& partition, const DataFileName& name,
                             bool is_new_group) {
  bool prepare_partition = false;
  {
    const std::scoped_lock lock(mutex_);
    data_files_.push_back(JoinPath(partition, name.ToString()));
    prepare_partition = is_new_group && prepared_partitions_.insert(partition).second;
  }
  Storage& storage = *context_.storage;
  ARROW_RETURN_NOT_OK(storage.PutIfAbsent(
      MarkerPath(instant(), partition, name, is_new_group, snapshot_.config.version), ""));
  if (!prepare_partition) return Status::OK();
  return storage
      .PutIfAbsent(JoinPath(partition, kPartitionMetadataFile),
                   PartitionMetadata(partition, instant()))
      .status();
}

Result<std::string> Transaction::Commit(const CommitMetadata& metadata) {
  Storage& storage = *context_.storage;
  Reservation json(*context_.budget);
  ARROW_RETURN_NOT_OK(At(Concat("a commit of ", metadata.stats.size(), " files"),
                         json.Resize(std::ssize(metadata.stats) * kSerializedStatBytes)));
  ARROW_ASSIGN_OR_RAISE(const std::string content,
                        SerializeCommit(metadata, snapshot_.config.version, context_.pool()));
  if (snapshot_.config.version == 6) OutlastInstant();
  ARROW_ASSIGN_OR_RAISE(auto lock, storage.Lock(".hoodie"));
  ARROW_ASSIGN_OR_RAISE(const Timeline timeline, CheckForRivals());
  if (timeline.FindWrite(instant()) == nullptr) {
    return Conflict("another writer has rolled this write back");
  }
  ARROW_ASSIGN_OR_RAISE(instant_.completion_time, timeline.NextTime(context_.clock->Now()));
  ARROW_RETURN_NOT_OK(lock->CheckHeld());

  const std::string path = PathIn(InstantState::kCompleted);
  must_abort_ = false;
  if (const Status status = storage.PutIfAbsent(path, content).status(); !status.ok()) {
    const Status probe = storage.Open(path).status();
    // A request that timed out may still arrive at an object store.
    must_abort_ =
        !storage.is_object_store() && !probe.ok() && KindOf(probe) == ErrorKind::kNotFound;
    if (must_abort_) return status;
    if (!probe.ok()) lock->LeaveToExpire();
    return MakeError(ErrorKind::kCommitUnknown,
                     Concat("commit ", instant(), " may or may not have happened (",
                            status.message(), "); look for it on the timeline"));
  }
  if (snapshot_.config.version == 6) {  // There, the completion time is the file's own.
    const Timeline completed = Timeline::Load(storage, snapshot_.config).ValueOr(Timeline());
    if (const Instant* own = completed.FindWrite(instant())) instant_ = *own;
  }
  lock.reset();
  // The commit stands whatever happens now, and Hudi ignores the markers of a completed instant.
  std::ignore = storage.DeleteTree(MarkerFolder(instant()));
  return instant_.completion_time;
}

Result<Timeline> Transaction::CheckForRivals() const {
  // Spark can upgrade a table, or give it a metadata table, at any time.
  ARROW_ASSIGN_OR_RAISE(const std::optional<TableConfig> config, LoadConfig(*context_.storage));
  if (!config || config->version != snapshot_.config.version) {
    return Conflict("the table was removed or upgraded during this write");
  }
  ARROW_ASSIGN_OR_RAISE(Timeline timeline, Timeline::Load(*context_.storage, *config));
  ARROW_RETURN_NOT_OK(CheckWritable(*config, timeline));
  for (const Instant& other : timeline.instants()) {
    const Instant* before = snapshot_.timeline.FindWrite(other.time);
    const bool has_completed =
        other.writes_data() && other.completed() && (before == nullptr || !before->completed());
    if (has_completed || (other.action == "compaction" && before == nullptr)) {
      return Conflict("another writer changed the table during this write (", other.action, " ",
                      other.time, ")");
    }
  }
  return timeline;
}

// Hudi 1.x takes the completed file's time as the completion time. If that is before the instant,
// it puts the logs of this write's base files into older slices, and does not read them. A file's
// time lags by a tick of the kernel's clock, and on S3 is cut to whole seconds.
void Transaction::OutlastInstant() const {
  const std::chrono::milliseconds lag(context_.storage->is_object_store() ? 1500 : 25);
  std::this_thread::sleep_until(began_ + lag);
}

std::string Transaction::PathIn(InstantState state) const {
  Instant instant = instant_;
  instant.state = state;
  return InstantPath(instant, snapshot_.config.version);
}

Status Transaction::Abort() {
  Storage& storage = *context_.storage;
  for (const std::string& path : data_files_) ARROW_RETURN_NOT_OK(storage.Delete(path));
  ARROW_RETURN_NOT_OK(storage.DeleteTree(MarkerFolder(instant())));
  ARROW_RETURN_NOT_OK(storage.Delete(PathIn(InstantState::kInflight)));
  return storage.Delete(PathIn(InstantState::kRequested));
}

}  // namespace weir
