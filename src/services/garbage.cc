#include "services/garbage.h"

#include <arrow/io/interfaces.h>

#include "base/mutex.h"
#include "hudi/log/log_block.h"
#include "hudi/timeline/clean_records.h"
#include "scan/table_listing.h"

namespace weir::services {
namespace {

// Thread-safe once it has loaded the savepoints.
class GarbageFinder {
 public:
  GarbageFinder(const Context& context, const scan::Snapshot& snapshot, const std::string& end)
      : context_(context), snapshot_(snapshot), end_(end) {}

  Status LoadSavepoints() {
    for (const hudi::Instant& savepoint : snapshot_.timeline.Savepoints()) {
      ARROW_ASSIGN_OR_RAISE(const hudi::SavepointRecord record,
                            hudi::ReadSavepoint(context_, savepoint, snapshot_.config.version));
      const std::vector<std::string> paths = hudi::PathsOf(record.files);
      saved_[savepoint.time].insert(paths.begin(), paths.end());
    }
    return Status::OK();
  }

  Status Visit(const hudi::FileGroupId& group, std::span<const scan::DataFile> files) {
    ARROW_ASSIGN_OR_RAISE(const Slices slices, SplitIntoSlices(group, files));
    const bool is_gone = snapshot_.IsReplaced(group) && snapshot_.replaced->at(group) < end_ &&
                         !snapshot_.pending_compactions.contains(group);
    for (auto slice = slices.begin(); slice != slices.end(); ++slice) {
      const auto next = std::next(slice);
      const bool is_last = next == slices.end();
      const MutexLock lock(mutex_);
      if (!is_gone && (is_last || next->first >= end_)) {
        NoteKept(group, slice->second, is_last ? "" : next->first);
        continue;
      }
      // Unless it is the last, it is superseded by `next`, and otherwise by the replacing commit.
      const std::string& ends = is_last ? snapshot_.replaced->at(group) : next->first;
      if (IsSaved(group, *slice, ends)) continue;
      for (const scan::DataFile* file : slice->second) {
        found_.files[group.partition].push_back(file->name.ToString());
        found_.bytes += file->size;
        ++found_.count;
      }
    }
    return Status::OK();
  }

  Garbage Finish() {
    const MutexLock lock(mutex_);
    return std::move(found_);
  }

 private:
  // By the instants of their base files. Logs that precede any are under the empty instant.
  using Slices = std::map<std::string, std::vector<const scan::DataFile*>>;

  Result<Slices> SplitIntoSlices(const hudi::FileGroupId& group,
                                 std::span<const scan::DataFile> files) {
    Slices slices;
    std::vector<const scan::DataFile*> logs;
    for (const scan::DataFile& file : files) {
      const std::string writer = file.name.Writer(snapshot_.config.version);
      ARROW_ASSIGN_OR_RAISE(const bool is_stray, IsStray(context_, snapshot_, group, files, file));
      if (is_stray) {
        const MutexLock lock(mutex_);
        found_.orphans.push_back(JoinPath(group.partition, file.name.ToString()));
        found_.orphan_bytes += file.size;
      } else if (writer.empty() || snapshot_.timeline.IsCommitted(writer) ||
                 snapshot_.timeline.Find(writer) == nullptr) {
        (file.name.is_log() ? logs : slices[file.name.instant]).push_back(&file);
      }
    }
    for (const scan::DataFile* log : logs) {
      // It follows each base file that began no later than it did, and perhaps the next few.
      auto base = slices.upper_bound(log->name.instant);
      std::string home = base == slices.begin() ? "" : std::prev(base)->first;
      for (; base != slices.end(); ++base) {
        ARROW_ASSIGN_OR_RAISE(const bool follows,
                              scan::FollowsBase(context_, snapshot_, log->name, base->first));
        if (!follows) break;
        home = base->first;
      }
      slices[home].push_back(log);
    }
    return slices;
  }

  // `ends` is the instant of the group's next slice, or empty.
  void NoteKept(const hudi::FileGroupId& group, const Slices::mapped_type& files, std::string ends)
      REQUIRES(mutex_) {
    Garbage::Kept& kept = found_.kept;
    if (ends.empty() && snapshot_.IsReplaced(group)) ends = snapshot_.replaced->at(group);
    int64_t& bytes = ends.empty() ? kept.table_bytes : kept.past_bytes[ends];
    for (const scan::DataFile* file : files) bytes += file->size;
    if (ends.empty()) {
      ++kept.file_groups;
      return;
    }
    std::string& first = kept.first_superseding.try_emplace(group.partition, ends).first->second;
    first = std::min(first, ends);
  }

  // A savepoint names its files. But a write that began before it may have completed since, and
  // Hudi's restore keeps that one.
  bool IsSaved(const hudi::FileGroupId& group, const Slices::value_type& slice,
               const std::string& ends) REQUIRES(mutex_) {
    bool is_saved = false;
    for (const auto& [time, paths] : saved_) {
      const bool is_named =
          std::ranges::any_of(slice.second, [&, &named = paths](const scan::DataFile* file) {
            return named.contains(JoinPath(group.partition, file->name.ToString()));
          });
      const bool was_replaced =
          snapshot_.IsReplaced(group) && snapshot_.replaced->at(group) <= time;
      if (!is_named && (slice.first.empty() || slice.first > time || ends <= time || was_replaced))
        continue;
      found_.savepoints_in_the_way.insert(time);
      is_saved = true;
    }
    return is_saved;
  }

  const Context& context_;
  const scan::Snapshot& snapshot_;
  const std::string& end_;
  std::map<std::string, std::set<std::string>> saved_;
  Mutex mutex_;
  Garbage found_ GUARDED_BY(mutex_);
};

}  // namespace

bool IsOrphan(const scan::Snapshot& snapshot, const scan::DataFile& file) {
  // A log that has been emptied instead of deleted, for Hudi's sake, goes with its slice.
  if (file.name.is_log() && file.size == 0) return false;
  std::string writer = file.name.Writer(snapshot.config.version);
  if (writer.empty()) writer = file.name.instant;
  return !snapshot.timeline.IsCommitted(writer) && snapshot.timeline.FindWrite(writer) == nullptr;
}

Result<bool> IsStray(const Context& context, const scan::Snapshot& snapshot,
                     const hudi::FileGroupId& group, std::span<const scan::DataFile> files,
                     const scan::DataFile& file) {
  if (!IsOrphan(snapshot, file)) return false;
  if (!snapshot.config.names_logs_by_slice() || !file.name.is_log()) return true;
  for (const scan::DataFile& other : files) {
    if (!other.name.Writer(6).empty() || other.name.instant != file.name.instant) continue;
    ARROW_ASSIGN_OR_RAISE(
        const auto log,
        scan::OpenDataFile(context, JoinPath(group.partition, other.name.ToString())));
    ARROW_ASSIGN_OR_RAISE(const hudi::LogFileIndex index, hudi::IndexLogFile(*log));
    for (const hudi::LogBlock& block : index.blocks) {
      if (block.type == hudi::LogBlockType::kCommand &&
          block.Header(hudi::LogHeaderKey::kTargetInstant) == file.name.Writer(6))
        return false;
    }
  }
  return true;
}

Result<Garbage> Garbage::Find(const Context& context, const scan::Snapshot& snapshot,
                              const std::string& end,
                              const std::optional<std::set<std::string>>& partitions) {
  GarbageFinder finder(context, snapshot, end);
  ARROW_RETURN_NOT_OK(finder.LoadSavepoints());
  const scan::PartitionVisitor visit = [&](const scan::GroupFiles& groups) {
    for (const auto& [group, files] : groups) ARROW_RETURN_NOT_OK(finder.Visit(group, files));
    return Status::OK();
  };
  ARROW_RETURN_NOT_OK(scan::ForChosenPartitions(context, snapshot, partitions, visit));
  return finder.Finish();
}

}  // namespace weir::services
