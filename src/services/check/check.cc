#include "services/check/check.h"

#include "base/mutex.h"
#include "base/text.h"
#include "columns/gather.h"
#include "hudi/archive/archive.h"
#include "hudi/metadata/metadata_table.h"
#include "hudi/timeline/instant_time.h"
#include "scan/slice/base_file.h"
#include "scan/slice/log_files.h"
#include "scan/slice/slice_reader.h"
#include "scan/table_listing.h"
#include "scan/table_scan.h"
#include "services/check/committed_files.h"
#include "services/garbage.h"
#include "services/services.h"
#include "spine/batched_inserts.h"
#include "spine/spine.h"
#include "state/commit_state.h"
#include "state/delete_manifest.h"
#include "state/ingest_checkpoint.h"

namespace weir::services {
namespace {

class Checker {
 public:
  Checker(const Context& context, const scan::Snapshot& snapshot, PartitionShare share)
      : context_(context),
        snapshot_(snapshot),
        share_(share),
        committed_(snapshot.config),
        keys_(nullptr, context.work) {}

  Result<CheckResult> Run() {
    ARROW_RETURN_NOT_OK(ReadCommits());
    ARROW_ASSIGN_OR_RAISE(const std::vector<scan::FileSlice> slices, ListFiles());
    ARROW_RETURN_NOT_OK(CompareWithCommits(slices));
    ARROW_RETURN_NOT_OK(LookForMarkers(slices));
    if (snapshot_.config.has_metadata_table) ARROW_RETURN_NOT_OK(CompareWithMetadata(slices));
    if (share_.is_last()) {
      ARROW_RETURN_NOT_OK(ReadOtherRecords());
      ARROW_RETURN_NOT_OK(ReportDamage(state::kOldOptionsFile,
                                       snapshot_.settings.WithOptions(*context_.storage).status()));
      ARROW_RETURN_NOT_OK(ReportDamage(".hoodie/weir/state", state::CheckStoredState(context_)));
      ARROW_RETURN_NOT_OK(LookForSavedFiles());
      ARROW_RETURN_NOT_OK(ReadRememberedDeletes());
      ARROW_RETURN_NOT_OK(ReadLedgers());
    }
    ARROW_RETURN_NOT_OK(ReadRows(slices));
    ARROW_ASSIGN_OR_RAISE(const auto keys, keys_.Finish());
    for (const auto& [partition, shard] : shards_)
      ARROW_RETURN_NOT_OK(FindDuplicates(partition, {keys, shard}));
    const MutexLock lock(mutex_);
    result_.faults = std::move(faults_);
    std::ranges::sort(result_.faults, {},
                      [](const auto& fault) { return std::tie(fault.kind, fault.path); });
    return std::move(result_);
  }

 private:
  // Thread-safe.
  void Report(const char* kind, std::string path, std::string message) {
    const MutexLock lock(mutex_);
    faults_.push_back({kind, std::move(path), std::move(message)});
  }

  // Whether one has been reported for `path`, or without a path at all.
  bool HasFault(const std::string& path = "") {
    const MutexLock lock(mutex_);
    return path.empty() ? !faults_.empty()
                        : std::ranges::count(faults_, path, &CheckResult::Fault::path) > 0;
  }

  // Other failures are not the table's fault, and end the check.
  Status ReportDamage(const std::string& path, const Status& status) {
    if (!IsMissingOrDamaged(status)) return status;
    Report("damaged", path, status.message());
    return Status::OK();
  }

  Status ReadCommits() {
    const int version = snapshot_.config.version;
    for (const hudi::Instant& instant : snapshot_.timeline.Commits()) {
      const Result<hudi::CommitMetadata> commit = hudi::ReadCommit(context_, instant, version);
      if (commit.ok()) {
        committed_.Add(instant, share_.Of(*commit));
        ReportHiddenFiles(instant, *commit);
      }
      ARROW_RETURN_NOT_OK(ReportDamage(hudi::InstantPath(instant, version), commit.status()));
    }
    const auto take = [&](const hudi::Instant& instant) -> hudi::RecordVisitor {
      if (!instant.writes_data() || !snapshot_.timeline.IsCommitted(instant.time)) return nullptr;
      return [this, instant](const nlohmann::json& record) {
        committed_.Add(instant, share_.Of(hudi::CommitFromRecord(record)));
      };
    };
    const Status archive = hudi::ScanArchive(context_, snapshot_.config, hudi::kEarliestTime, take);
    knows_all_commits_ = archive.ok() && !HasFault();
    return ReportDamage(".hoodie", archive);
  }

  Status ReadRememberedDeletes() {
    const Result<state::FoundManifest> found =
        state::FindDeleteManifest(context_, snapshot_.config, snapshot_.timeline);
    if (!found.ok()) return !HasFault() ? ReportDamage(".hoodie", found.status()) : Status::OK();
    const state::DeleteManifest manifest = found->manifest.value_or(state::DeleteManifest());
    for (const state::DeleteRun& run : manifest.runs) {
      ARROW_RETURN_NOT_OK(
          ReportDamage(JoinPath(state::kDeletesFolder, run.file), run.Verify(context_)));
    }
    return Status::OK();
  }

  Status ReadLedgers() {
    const Result<state::Checkpoint> checkpoint =
        state::Checkpoint::Load(context_, snapshot_.config, snapshot_.timeline);
    if (!checkpoint.ok())
      return !HasFault() ? ReportDamage(".hoodie", checkpoint.status()) : Status::OK();
    std::vector<state::LedgerRuns> ledgers = {checkpoint->changes, checkpoint->deleted_row,
                                              checkpoint->hashed_changes.runs,
                                              checkpoint->load_bound};
    for (const auto& [name, source] : checkpoint->sources) ledgers.push_back(source.position.runs);
    for (const state::LedgerRun& run : ledgers | std::views::join)
      ARROW_RETURN_NOT_OK(
          ReportDamage(JoinPath(state::kLedgerFolder, run.name), run.Verify(context_)));
    return Status::OK();
  }

  // Reads of the past go by cleans and restores, and archival copies them all.
  Status ReadOtherRecords() {
    for (const hudi::Instant& instant : snapshot_.timeline.instants()) {
      if (!instant.completed() || instant.action == hudi::Action::kSavepoint) continue;
      std::vector<hudi::Instant> files;
      if (!instant.writes_data()) files.push_back(instant);
      if (instant.action != hudi::WriteAction(snapshot_.config) || instant.planned_as)
        files.push_back(instant.Requested());
      for (const hudi::Instant& file : files) {
        const std::string path = hudi::InstantPath(file, snapshot_.config.version);
        const Result<std::string> bytes = ReadWholeFile(*context_.storage, path);
        if (Is(ErrorKind::kNotFound, bytes.status())) continue;
        ARROW_RETURN_NOT_OK(bytes);
        ARROW_RETURN_NOT_OK(ReportDamage(
            path, hudi::VisitRecord(context_, path, *bytes, [](const nlohmann::json&) {})));
      }
    }
    return Status::OK();
  }

  // See txn/spark_starts.h.
  void ReportHiddenFiles(const hudi::Instant& instant, const hudi::CommitMetadata& commit) {
    for (const hudi::WriteStat& stat : commit.stats) {
      const std::string& previous = stat.previous_commit;
      if (stat.is_log() || !hudi::IsInstantTime(previous) || previous <= instant.time ||
          !snapshot_.timeline.IsCommitted(previous))
        continue;
      Report("hidden", stat.path,
             Concat("commit ", instant.time, " built it on the file of ", previous,
                    ", which has the later instant and is read instead; repeat that write, and "
                    "raise weir.spark.start.wait_ms (docs/reference/sharing.md)"));
    }
  }

  Result<std::vector<scan::FileSlice>> ListFiles() {
    scan::SliceCollector collector(context_, snapshot_, scan::SliceCollector::Losses::kIgnore);
    const scan::PartitionVisitor collect = collector.visitor();
    std::vector<std::pair<std::string, scan::DataFile>> strays;
    ARROW_RETURN_NOT_OK(
        scan::ForEachPartition(context_, snapshot_, [&](const scan::GroupFiles& groups) {
          if (!groups.empty() && !share_.Has(groups.begin()->first.partition)) return Status::OK();
          for (const auto& [group, files] : groups) {
            for (const scan::DataFile& file : files) {
              ARROW_ASSIGN_OR_RAISE(const bool is_stray,
                                    IsStray(context_, snapshot_, group, files, file));
              const MutexLock lock(mutex_);
              if (is_stray)
                strays.emplace_back(JoinPath(group.partition, file.name.ToString()), file);
            }
          }
          return collect(groups);
        }));
    // A write that began after the snapshot is on the timeline by now, or has removed its files.
    scan::Snapshot now = snapshot_;
    if (!strays.empty())
      ARROW_RETURN_NOT_OK(hudi::Timeline::Load(*context_.storage, now.config).Value(&now.timeline));
    for (const auto& [path, file] : strays) {
      if (!IsOrphan(now, file) || !context_.storage->Open(path).ok()) continue;
      Report(
          "orphaned", path,
          "no write on the timeline made it, and archival would make it count; delete it, or run " +
              CallTo("purge") + ", which also drops all history");
    }
    return collector.Finish();
  }

  Status CompareWithCommits(const std::vector<scan::FileSlice>& slices) {
    std::map<std::string, scan::DataFile> current;
    for (const scan::FileSlice& slice : slices) {
      if (slice.base) current.emplace(slice.PathOf(*slice.base), *slice.base);
      for (const scan::DataFile& log : slice.logs) current.emplace(slice.PathOf(log), log);
    }
    result_.files = std::ssize(current);
    std::set<std::string> vouched;
    for (const auto& [group, files] : committed_.groups()) {
      for (const CommittedFiles::File& file : files) {
        const std::string path = JoinPath(group.partition, file.name.ToString());
        if (!vouched.insert(path).second) continue;
        const auto found = current.find(path);
        if (found == current.end()) {
          if (knows_all_commits_ &&
              !(file.is_empty &&
                !std::ranges::binary_search(slices, group, {}, &scan::FileSlice::group)))
            ARROW_RETURN_NOT_OK(ReportIfMissing(path));
        } else if (const int64_t size = found->second.size;
                   size < file.bytes ||
                   (file.bytes > 0 && size > file.bytes && !file.name.is_log())) {
          Report("damaged", path,
                 Concat("it has ", size, " bytes, but was committed with ", file.bytes,
                        "; restore it from a backup"));
          unreadable_.insert(group);
        }
      }
    }
    for (const auto& [path, file] : current) {
      const std::string writer = file.name.Writer(snapshot_.config.version);
      if (vouched.contains(path) || !committed_.Knows(writer) || IsSupersededInCommits(path, file))
        continue;
      Report(
          "orphaned", path,
          Concat("it is read as a part of commit ", writer, ", which did not write it; delete it"));
    }
    return Status::OK();
  }

  // A current file that the commits have superseded stands in for a newer one that is missing.
  bool IsSupersededInCommits(const std::string& path, const scan::DataFile& file) const {
    const auto group = committed_.groups().find({std::string(FolderOf(path)), file.name.file_id});
    return group != committed_.groups().end() &&
           std::ranges::any_of(group->second, [&](const auto& known) {
             return !known.name.is_log() && known.name.instant > file.name.instant;
           });
  }

  Status ReportIfMissing(const std::string& path) {
    Status file = context_.storage->Open(path).status();
    if (!Is(ErrorKind::kNotFound, file)) return file;
    Report("missing", path,
           "a commit wrote it, and nothing has superseded it; restore it from a backup");
    return Status::OK();
  }

  Status LookForMarkers(const std::vector<scan::FileSlice>& slices) {
    std::set<std::string> partitions;
    for (const scan::FileSlice& slice : slices) partitions.insert(slice.group.partition);
    const std::vector<std::string> folders(partitions.begin(), partitions.end());
    return context_.fetcher->ParallelFor(folders.size(), [&](size_t i) {
      const std::string marker = JoinPath(folders[i], hudi::kPartitionMetadataFile);
      if (Is(ErrorKind::kNotFound, context_.storage->Open(marker).status()) &&
          Is(ErrorKind::kNotFound, context_.storage->Open(marker + ".parquet").status())) {
        Report("missing", marker,
               "without it Hudi does not read the partition; copy it from another partition");
      }
      return Status::OK();
    });
  }

  Status CompareWithMetadata(const std::vector<scan::FileSlice>& slices) {
    return ReportDamage(hudi::kMetadataFolder, hudi::WithMetadataRemedy(CheckMetadataAgrees(
                                                   context_, snapshot_, share_, slices)));
  }

  Status LookForSavedFiles() {
    for (const hudi::Instant& savepoint : snapshot_.timeline.Savepoints()) {
      const auto missing = FindMissingFiles(context_, snapshot_, savepoint);
      ARROW_RETURN_NOT_OK(
          ReportDamage(hudi::InstantPath(savepoint, snapshot_.config.version), missing.status()));
      for (const std::string& path : missing.ValueOr(std::vector<std::string>())) {
        if (HasFault(path)) continue;
        Report("missing", path,
               Concat("the savepoint ", savepoint.time,
                      " needs it; restore it from a backup, or drop the savepoint"));
      }
    }
    return Status::OK();
  }

  Status ReadRows(const std::vector<scan::FileSlice>& slices) {
    if (slices.empty()) return Status::OK();
    for (const scan::FileSlice& slice : slices) shards_.try_emplace(ScopeOf(slice), shards_.size());
    ARROW_ASSIGN_OR_RAISE(
        const scan::Projection projection,
        scan::Projection::Make(snapshot_, snapshot_.schema.stored->field_names()));
    ARROW_ASSIGN_OR_RAISE(
        const Lease lease,
        context_.work->Admit(slices.size(), scan::SliceReaderBytes(context_, snapshot_)));
    return context_.executor->ParallelFor(slices.size(), lease.tasks(), [&](size_t i) {
      const scan::FileSlice& slice = slices[i];
      if (unreadable_.contains(slice.group)) return Status::OK();
      const Status status = Guarded([&] { return CollectKeys(slice, projection); });
      const auto is_named = [&](const scan::DataFile& log) {
        return status.message().find(log.name.ToString()) != std::string::npos;
      };
      const auto log = std::ranges::find_if(slice.logs, is_named);
      return ReportDamage(slice.PathOf(log != slice.logs.end() ? *log
                                       : slice.base            ? *slice.base
                                                               : slice.logs[0]),
                          status);
    });
  }

  // The scope in which a key must be unique.
  std::string ScopeOf(const scan::FileSlice& slice) const {
    return snapshot_.config.global_key ? "" : slice.group.partition;
  }

  Status CollectKeys(const scan::FileSlice& slice, const scan::Projection& all) {
    if (slice.base) {
      ARROW_ASSIGN_OR_RAISE(const scan::BaseFile base,
                            scan::BaseFile::Open(context_, slice, *slice.base));
      ARROW_RETURN_NOT_OK(base.CheckSparedParts());
    }
    ARROW_RETURN_NOT_OK(scan::CheckSparedLogs(context_, snapshot_, slice));
    ARROW_ASSIGN_OR_RAISE(const scan::Projection projection,
                          all.InPartition(snapshot_.config, slice.group.partition));
    ARROW_ASSIGN_OR_RAISE(const auto rows,
                          scan::MergeSlice(context_, snapshot_, slice, projection,
                                           hudi::VersionMerger::Output::kVersions));
    const uint32_t shard = shards_.at(ScopeOf(slice));
    return ForEachChunk(*rows, [&](const Chunk& versions) {
      return keys_.Add(shard, {versions[hudi::kKeyColumn]},
                       hudi::LiveRows(versions, context_.pool()));
    });
  }

  Status FindDuplicates(const std::string& partition, const spine::RowSet& all) {
    int64_t repeated = 0;
    std::string example;
    const auto sorted =
        KeepKeysWhole(all.Scan(context_.sizes().chunk), *context_.executor, context_.pool());
    ARROW_RETURN_NOT_OK(ForEachChunk(*sorted, [&](const Chunk& chunk) {
      const Strings keys(*chunk[0]);
      for (int64_t row = 0, end = 0; row < RowCount(chunk); row = end) {
        end = EndOfKey(keys, row, RowCount(chunk));
        if (end - row > 1 && repeated++ == 0) example = keys[row];
      }
      return Status::OK();
    }));
    result_.rows += all.CountRows();
    if (repeated == 0) return Status::OK();
    Report("duplicate", partition,
           Concat(repeated, repeated == 1 ? " key is" : " keys are",
                  " stored more than once, such as ", Quoted(example),
                  "; delete each, and upsert its right row"));
    return Status::OK();
  }

  const Context& context_;
  const scan::Snapshot& snapshot_;
  PartitionShare share_;
  CommittedFiles committed_;
  bool knows_all_commits_ = true;
  std::set<hudi::FileGroupId> unreadable_;
  std::map<std::string, uint32_t> shards_;
  spine::BatchedInserts keys_;
  Mutex mutex_;
  std::vector<CheckResult::Fault> faults_ GUARDED_BY(mutex_);
  CheckResult result_;
};

}  // namespace

Result<CheckResult> CheckSoundness(const Context& context, scan::Snapshot snapshot) {
  ARROW_RETURN_NOT_OK(scan::CheckMergeable(context, snapshot.config));
  // Nothing is merged on copy-on-write, so the ordering columns need not even exist.
  if (!snapshot.config.merge_on_read()) snapshot.config.ordering.clear();
  return CheckInShares(context, snapshot, [&](PartitionShare share) {
    return Checker(context, snapshot, share).Run();
  });
}

}  // namespace weir::services
