#include "txn/written_files.h"

#include <arrow/io/interfaces.h>

#include "base/mutex.h"
#include "hudi/log/log_block.h"
#include "hudi/markers.h"
#include "scan/table_listing.h"
#include "txn/heartbeat.h"

namespace weir::txn {
namespace {

// For a version 6 log of Hudi's: which of `instants` wrote it. Empty if none did.
Result<std::string> WriterOfLog(const Context& context, const std::string& path,
                                const std::set<std::string>& instants) {
  ARROW_ASSIGN_OR_RAISE(const auto file, context.storage->Open(path));
  ARROW_ASSIGN_OR_RAISE(const hudi::LogFileIndex index,
                        At(context.storage->Describe(path), hudi::IndexLogFile(*file)));
  std::string writer;
  bool is_shared = false;
  for (const hudi::LogBlock& block : index.blocks) {
    const std::string instant = block.Header(hudi::LogHeaderKey::kInstant);
    if (instants.contains(instant)) {
      writer = instant;
    } else {
      is_shared = true;
    }
  }
  if (writer.empty() || !is_shared) return writer;
  return Unsupported(context.storage->Describe(path), " holds blocks of ", writer,
                     " among others, as on HDFS; let Hudi undo that write");
}

// Hudi's markers for version 6 logs may name only their groups.
Status AddLogsOf(const Context& context, const std::set<hudi::FileGroupId>& groups,
                 const std::string& instant, hudi::FilesByPartition& found) {
  ARROW_ASSIGN_OR_RAISE(const scan::GroupFiles listed, scan::ListChosenGroups(context, groups));
  for (const auto& [group, files] : listed) {
    for (const scan::DataFile& file : files) {
      if (!file.name.Writer(6).empty()) continue;
      const std::string name = file.name.ToString();
      ARROW_ASSIGN_OR_RAISE(const std::string writer,
                            WriterOfLog(context, JoinPath(group.partition, name), {instant}));
      if (!writer.empty()) found[group.partition].push_back(name);
    }
  }
  return Status::OK();
}

}  // namespace

Result<hudi::FilesByPartition> FindMarkedFiles(const Context& context,
                                               const scan::Snapshot& snapshot,
                                               const std::string& instant) {
  ARROW_ASSIGN_OR_RAISE(const std::vector<hudi::Marker> markers,
                        hudi::ListMarkers(*context.storage, instant));
  hudi::FilesByPartition found;
  std::set<hudi::FileGroupId> appended;
  for (const auto& [partition, file, name, appends] : markers) {
    const std::string writer = name.Writer(snapshot.config.version);
    if (snapshot.config.names_logs_by_slice() && appends && (writer.empty() || !name.is_log())) {
      appended.insert({partition, name.file_id});
    } else if (writer == instant) {
      found[partition].push_back(file);
    }
  }
  ARROW_RETURN_NOT_OK(AddLogsOf(context, appended, instant, found));
  return found;
}

Result<hudi::UndoneFiles> FindFilesOf(const Context& context, const scan::Snapshot& snapshot,
                                      const std::set<std::string>& instants, int64_t* bytes) {
  hudi::UndoneFiles found;
  Mutex mutex;
  ARROW_RETURN_NOT_OK(
      scan::ForEachPartition(context, snapshot, [&](const scan::GroupFiles& groups) {
        for (const auto& [group, files] : groups) {
          for (const scan::DataFile& file : files) {
            const std::string name = file.name.ToString();
            std::string writer = file.name.Writer(snapshot.config.version);
            if (writer.empty()) {
              ARROW_ASSIGN_OR_RAISE(
                  writer, WriterOfLog(context, JoinPath(group.partition, name), instants));
            }
            if (!instants.contains(writer)) continue;
            const MutexLock lock(mutex);
            found[writer][group.partition].push_back(name);
            if (bytes != nullptr) *bytes += file.size;
          }
        }
        return Status::OK();
      }));
  return found;
}

// On version 6, Hudi builds on all logs that it sees, committed or not. It could never run a
// compaction plan with one of them gone, and a writer would use the name again for rows of its own.
// And its rollback lists the logs that it has undone in the metadata table. So a log that any of
// them may have seen is emptied instead.
Status DeleteUncommitted(Storage& storage, const hudi::TableConfig& config,
                         std::vector<std::string> paths) {
  const auto empty_if = [&](const auto& is_seen) {
    const auto seen = std::ranges::partition(paths, std::not_fn(is_seen));
    for (const std::string& path : seen) ARROW_RETURN_NOT_OK(storage.Put(path, ""));
    paths.erase(seen.begin(), seen.end());
    return Status::OK();
  };
  if (config.names_logs_by_slice() && std::ranges::any_of(paths, hudi::IsLogPath)) {
    // These go first, since it takes room to empty a file and the disk may be full.
    const auto base_files = std::ranges::partition(paths, hudi::IsLogPath);
    ARROW_RETURN_NOT_OK(storage.Delete({base_files.begin(), base_files.end()}));
    paths.erase(base_files.begin(), base_files.end());
    ARROW_ASSIGN_OR_RAISE(const hudi::Timeline timeline, hudi::Timeline::List(storage, config));
    for (const hudi::Instant& instant : timeline.instants()) {
      if (instant.action != hudi::Action::kCompaction) continue;
      const Result<std::string> plan =
          ReadWholeFile(storage, hudi::InstantPath(instant.Requested(), 6));
      if (Is(ErrorKind::kNotFound, plan.status())) continue;
      ARROW_RETURN_NOT_OK(plan);
      ARROW_RETURN_NOT_OK(empty_if(
          [&](const std::string& path) { return plan->find(NameOf(path)) != std::string::npos; }));
    }
    ARROW_ASSIGN_OR_RAISE(const bool is_hudi_writing, HasHeartbeatOfHudi(storage));
    ARROW_RETURN_NOT_OK(empty_if([&](const std::string& path) {
      const std::optional<hudi::DataFileName> name = hudi::DataFileName::Parse(NameOf(path));
      const std::string writer = name ? name->Writer(config.version) : "";
      const auto may_have_listed = [&](const hudi::Instant& undo) {
        return undo.action == hudi::Action::kRollback && undo.completed() && undo.time > writer;
      };
      return !writer.empty() &&
             (is_hudi_writing || (config.has_metadata_table &&
                                  std::ranges::any_of(timeline.instants(), may_have_listed)));
    }));
  }
  return storage.Delete(paths);
}

}  // namespace weir::txn
