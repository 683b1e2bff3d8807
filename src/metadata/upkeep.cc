#include "metadata/upkeep.h"

#include "base/log.h"
#include "base/text.h"
#include "hudi/properties/config_files.h"
#include "metadata/instants.h"
#include "txn/archiving.h"
#include "txn/heartbeat.h"

namespace weir::metadata {
namespace {

// Hudi runs the metadata table's services under the table's lock, or else with a heartbeat.
Status RecoverMetadata(const txn::TableLock& lock, hudi::MetadataTable& table) {
  const hudi::Timeline found = table.timeline;
  if (std::ranges::all_of(found.instants(), &hudi::Instant::completed)) return Status::OK();
  ARROW_ASSIGN_OR_RAISE(const txn::Heartbeats heartbeats,
                        txn::Heartbeats::Load(txn::Job(table.context, lock.job().options(),
                                                       lock.job().participant())));
  for (const hudi::Instant& instant : found.instants()) {
    // What belongs to an action of the table goes with that.
    if (instant.completed() || heartbeats.IsAlive(instant.time) ||
        instant.action == hudi::Action::kRestore ||
        table.data_timeline.Find(instant.time) != nullptr) {
      continue;
    }
    ARROW_RETURN_NOT_OK(lock.CheckHeld());
    ARROW_RETURN_NOT_OK(instant.action == hudi::Action::kCompaction
                            ? FinishMetadataCompaction(lock, table, instant)
                            : Retract(table, instant.time));
  }
  return Status::OK();
}

Status UnlistStatistics(const txn::TableLock& lock, const hudi::TableConfig& config) {
  if (config.metadata_indexes.empty()) return Status::OK();
  ARROW_ASSIGN_OR_RAISE(const auto unlisted,
                        hudi::UnlistMetadata(lock, lock.storage(), /*keeps_files=*/true));
  if (unlisted.empty()) return Status::OK();
  Log(LogLevel::kWarning,
      Concat("unlisted ", Join(unlisted, " and "),
             " from the metadata table, as Weir keeps no statistics there; queries stay right, but "
             "skip fewer files until a Spark job that has them enabled rebuilds them"));
  for (const std::string& index : unlisted)
    ARROW_RETURN_NOT_OK(lock.storage().DeleteTree(JoinPath(hudi::kMetadataFolder, index)));
  return Status::OK();
}

// Readers that began before the last two compactions get about as long as Hudi gives them. No
// instant records this: nothing reads an old slice by the timeline.
Status CleanMetadata(const txn::TableLock& lock, const hudi::MetadataTable& table) {
  constexpr size_t kKeptSlices = 3;
  std::vector<std::string> bases;
  for (const hudi::MetadataFile& file : table.files) {
    if (!file.name.is_log() && table.HasCommitted(file.name.instant))
      bases.push_back(file.name.instant);
  }
  if (bases.size() < kKeptSlices) return Status::OK();
  const std::string& oldest = bases[bases.size() - kKeptSlices];
  std::vector<std::string> paths;
  for (const hudi::MetadataFile& file : table.files) {
    if (file.name.is_log() ? !table.Follows(file, oldest) : file.name.instant < oldest)
      paths.push_back(file.path);
  }
  ARROW_RETURN_NOT_OK(lock.CheckHeld());
  return paths.empty() ? Status::OK() : table.context.storage->Delete(paths);
}

// The last compaction stays, and so does all that the table's own active timeline has.
Status ArchiveMetadata(const txn::TableLock& lock, const hudi::MetadataTable& table) {
  std::string end(table.data_timeline.archived_before());
  for (const hudi::Instant& action : table.data_timeline.instants()) {
    if (!action.completed() || action.writes_data()) end = std::min(end, action.time);
  }
  for (const hudi::Instant& instant : table.timeline.instants()) {
    if (!table.IsCompacted(instant)) end = std::min(end, instant.time);
  }
  const std::vector<hudi::Instant> instants =
      txn::InstantsBefore(table.config, table.timeline, end);
  if (std::ssize(instants) < lock.job().options().services.compact_metadata_after_commits)
    return Status::OK();
  return txn::MoveToArchive(lock, table.context, table.config, instants);
}

}  // namespace

Status CheckNoIndexIsBeingBuilt(const hudi::TableConfig& config, const hudi::Timeline& timeline) {
  for (const hudi::Instant& action : timeline.instants()) {
    if (!config.has_metadata_table || action.action != hudi::Action::kIndexing ||
        action.completed())
      continue;
    return Unsupported("Hudi has not finished building an index (", action.time,
                       "); let it finish, or cancel it");
  }
  return Status::OK();
}

Status ChangeMetadata(const txn::TableLock& lock, const hudi::TableConfig& config,
                      const hudi::Timeline& timeline,
                      const std::function<Status(hudi::MetadataTable&)>& change) {
  if (!config.has_metadata_table) return Status::OK();
  ARROW_RETURN_NOT_OK(CheckNoIndexIsBeingBuilt(config, timeline));
  return hudi::WithMetadataRemedy([&] {
    ARROW_ASSIGN_OR_RAISE(hudi::MetadataTable table,
                          hudi::MetadataTable::Load(lock.context(), config, timeline));
    // In this order, since Hudi could never run a plan whose files are gone.
    ARROW_RETURN_NOT_OK(RecoverMetadata(lock, table));
    ARROW_RETURN_NOT_OK(UnlistStatistics(lock, config));
    const Status status = change ? change(table) : Status::OK();
    lock.AvoidTimesOf(table.timeline);
    return status;
  }());
}

Status DeleteIndexFolders(const txn::TableLock& lock) {
  ARROW_ASSIGN_OR_RAISE(const auto entries, lock.storage().List(hudi::kMetadataFolder));
  for (const FileEntry& entry : entries) {
    if (!entry.is_folder || entry.name.starts_with('.') || entry.name == hudi::kFilesPartition)
      continue;
    ARROW_RETURN_NOT_OK(lock.CheckHeld());
    ARROW_RETURN_NOT_OK(lock.storage().DeleteTree(JoinPath(hudi::kMetadataFolder, entry.name)));
  }
  return Status::OK();
}

Status MaintainMetadata(const txn::TableLock& lock, const hudi::TableConfig& config,
                        const hudi::Timeline& timeline) {
  return ChangeMetadata(lock, config, timeline, [&](hudi::MetadataTable& table) {
    ARROW_RETURN_NOT_OK(
        CompactMetadata(lock, table, lock.job().options().services.compact_metadata_after_commits));
    ARROW_RETURN_NOT_OK(CleanMetadata(lock, table));
    return ArchiveMetadata(lock, table);
  });
}

Result<std::string> ArchivableBefore(const txn::TableLock& lock, const hudi::TableConfig& config,
                                     const hudi::Timeline& timeline, const std::string& wanted) {
  std::string end = wanted;
  ARROW_RETURN_NOT_OK(ChangeMetadata(lock, config, timeline, [&](hudi::MetadataTable& table) {
    const auto find_end = [&] {
      end = wanted;
      for (const hudi::Instant& action : timeline.instants()) {
        const hudi::Instant* recorded = table.timeline.FindWrite(action.time);
        if (recorded != nullptr && !table.IsCompacted(*recorded)) end = std::min(end, action.time);
      }
    };
    find_end();
    if (end == wanted) return Status::OK();
    ARROW_RETURN_NOT_OK(CompactMetadata(lock, table, /*least_commits=*/1));
    find_end();
    return Status::OK();
  }));
  return end;
}

}  // namespace weir::metadata
