#include "metadata/instants.h"

#include <arrow/io/interfaces.h>

#include "hudi/log/log_block.h"
#include "hudi/markers.h"

namespace weir::metadata {
namespace {

// On version 6 a log's name does not tell who wrote it. It is emptied and not deleted, so that no
// plan misses it and no writer takes its name again.
Status EmptyLogsOf(const hudi::MetadataTable& table, const std::string& instant) {
  Storage& storage = *table.context.storage;
  for (const hudi::MetadataFile& log : table.CurrentSlice().logs) {
    ARROW_ASSIGN_OR_RAISE(const auto file, storage.Open(log.path));
    ARROW_ASSIGN_OR_RAISE(const hudi::LogFileIndex index, hudi::IndexLogFile(*file));
    const auto own = std::ranges::count(index.blocks, instant, [](const hudi::LogBlock& block) {
      return block.Header(hudi::LogHeaderKey::kInstant);
    });
    if (own == 0) continue;
    if (own < std::ssize(index.blocks)) {
      return Unsupported(storage.Describe(log.path), " holds blocks of ", instant,
                         " among others, as on HDFS");
    }
    ARROW_RETURN_NOT_OK(storage.Put(log.path, ""));
  }
  return Status::OK();
}

Status DeleteLogsOf(const hudi::MetadataTable& table, const std::string& instant) {
  std::vector<std::string> paths;
  for (const hudi::MetadataFile& file : table.files) {
    if (file.name.is_log() && file.name.instant == instant) paths.push_back(file.path);
  }
  return table.context.storage->Delete(paths);
}

}  // namespace

Status PutInMetadata(const txn::TableLock& lock, const hudi::MetadataTable& table,
                     const hudi::Instant& instant, std::string_view content) {
  ARROW_RETURN_NOT_OK(lock.CheckHeld());
  return table.context.storage
      ->PutIfAbsent(hudi::InstantPath(instant, table.config.version), content)
      .status();
}

Status CompleteInMetadata(const txn::TableLock& lock, const hudi::MetadataTable& table,
                          const hudi::Instant& pending, std::string_view record) {
  hudi::Instant completed{pending.time, hudi::CompletedAction(pending.action),
                          hudi::InstantState::kCompleted};
  ARROW_ASSIGN_OR_RAISE(completed.completion_time,
                        table.timeline.NextTime(table.context.clock->Now(), pending.time));
  return PutInMetadata(lock, table, completed, record);
}

Status Retract(hudi::MetadataTable& table, const std::string& time) {
  const hudi::Instant* instant = table.timeline.Find(time);
  if (instant == nullptr || hudi::CompletedAction(instant->action) == hudi::Action::kCommit)
    return Status::OK();
  Storage& storage = *table.context.storage;
  const int version = table.config.version;
  if (instant->completed()) {
    // Archival may have taken its pending files, without which nobody would finish this.
    ARROW_RETURN_NOT_OK(storage.PutIfAbsent(hudi::InstantPath(instant->Requested(), version), ""));
    ARROW_RETURN_NOT_OK(storage.Delete({hudi::InstantPath(*instant, version)}));
  }
  if (instant->writes_data())
    ARROW_RETURN_NOT_OK(
        (table.config.names_logs_by_slice() ? EmptyLogsOf : DeleteLogsOf)(table, time));
  ARROW_RETURN_NOT_OK(storage.DeleteTree(hudi::MarkerFolder(time)));
  ARROW_RETURN_NOT_OK(storage.Delete({hudi::InstantPath(instant->Inflight(), version)}));
  ARROW_RETURN_NOT_OK(storage.Delete({hudi::InstantPath(instant->Requested(), version)}));
  return table.Refresh();
}

}  // namespace weir::metadata
