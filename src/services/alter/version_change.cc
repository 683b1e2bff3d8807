// A change of the table's version. It takes effect with one put of hoodie.properties.
//
// Version 6 keeps its timeline in another folder and encoding, and its logs under other names. So a
// table that enters or leaves it is first brought down to one base file for each group, and gets a
// new timeline of one commit, which nobody reads until that put.

#include <nlohmann/json.hpp>

#include "base/profile.h"
#include "base/text.h"
#include "hudi/archive/history_manifest.h"
#include "hudi/properties/version_properties.h"
#include "hudi/timeline/instant_time.h"
#include "hudi/timeline/timeline_record.h"
#include "scan/slice/base_file.h"
#include "scan/table_listing.h"
#include "services/alter/alter.h"
#include "services/retention.h"
#include "services/service_parts.h"
#include "services/services.h"
#include "state/column_mark.h"
#include "state/commit_state.h"
#include "state/delete_manifest.h"
#include "state/inventory.h"
#include "state/past_tally.h"
#include "state/view_files.h"
#include "txn/archiving.h"
#include "txn/recovery.h"
#include "txn/refusals.h"

namespace weir::services {
namespace {

// Hudi 1.0 misjudges some deletes that the logs of version 9 may hold.
bool MustMergeLogs(int from, int to) { return from != to && (from != 8 || to != 9); }

Result<hudi::Properties> PropertiesAs(const txn::Job& job, const hudi::TableConfig& config,
                                      int version) {
  ARROW_ASSIGN_OR_RAISE(auto recorded, hudi::ReadHudiProperties(job.storage()));
  if (!recorded) return hudi::NoSuchTable(job.storage());
  return hudi::PropertiesForVersion(config, std::move(*recorded), version);
}

Status CheckNoSavepoint(const scan::Snapshot& table, int version) {
  const std::vector<hudi::Instant> savepoints = table.timeline.Savepoints();
  if (savepoints.empty() || !MustMergeLogs(table.config.version, version)) return Status::OK();
  return InvalidInput("the savepoint ", savepoints[0].time, " could not be restored on version ",
                      version, "; remove it first, with ", CallTo("savepoint drop"));
}

Status CheckNothingPending(const hudi::Timeline& timeline) {
  for (const hudi::Instant& instant : timeline.instants()) {
    if (instant.completed()) continue;
    return Conflict("the ", instant.action, " ", instant.time, " is unfinished, and the version ",
                    "cannot change beside it");
  }
  return Status::OK();
}

// Deletes the timeline and the archive of a version that the table does not have. To a reader who
// has just seen that version, the order is that of an archival.
Status DeleteTimelineOf(const txn::TableLock& lock, hudi::TableConfig config, int version) {
  Storage& storage = lock.storage();
  config.version = version;
  ARROW_ASSIGN_OR_RAISE(const hudi::Timeline timeline, hudi::Timeline::List(storage, config));
  std::vector<std::vector<std::string>> steps(1);
  for (const hudi::Instant& instant : timeline.instants()) {
    steps[0].push_back(hudi::InstantPath(instant.Requested(), version));
    steps[0].push_back(hudi::InstantPath(instant.Inflight(), version));
    if (instant.completed()) steps.push_back({hudi::InstantPath(instant, version)});
  }
  for (const std::vector<std::string>& paths : steps) {
    ARROW_RETURN_NOT_OK(lock.CheckHeld());
    ARROW_RETURN_NOT_OK(storage.Delete(paths));
  }
  if (version != 6) return storage.DeleteTree(hudi::TimelineFolder(version));
  // Hudi 1.x may name the folder of its own archive here, which is within its timeline's.
  const std::string& folder = config.archive_folder;
  const bool is_apart = !folder.empty() && hudi::StaysInTable(folder) &&
                        !folder.starts_with("timeline") && !folder.starts_with("weir");
  return is_apart ? storage.DeleteTree(JoinPath(".hoodie", folder)) : Status::OK();
}

// Under the new timeline every file counts as committed, and no group as replaced.
Status DeleteAllButSlices(const txn::TableLock& lock, const scan::Snapshot& table,
                          std::span<const scan::FileSlice> slices) {
  const Context& context = lock.context();
  BeginStage(JobStage::kDelete);
  ARROW_RETURN_NOT_OK(txn::SweepMarkers(lock, table));
  ARROW_ASSIGN_OR_RAISE(const Garbage garbage,
                        Garbage::Find(context, table, hudi::kAfterAllInstants, std::nullopt));
  // As a clean, so that reads of the past know of it if the version then does not change.
  if (garbage.count > 0) {
    const hudi::Instant* latest = EarliestRetained(table.timeline, {.commits = 1}, TimePoint());
    ServiceResult unused;
    ARROW_RETURN_NOT_OK(DeleteGarbage(lock, table, latest != nullptr ? *latest : hudi::Instant(),
                                      "KEEP_LATEST_FILE_VERSIONS", garbage, unused));
  }
  std::set<std::string> kept;
  for (const scan::FileSlice& slice : slices) {
    if (slice.base) kept.insert(slice.PathOf(*slice.base));
  }
  return scan::ForEachPartition(context, table, [&](const scan::GroupFiles& groups) {
    std::vector<std::string> strays;
    for (const auto& [group, files] : groups) {
      for (const scan::DataFile& file : files)
        strays.push_back(JoinPath(group.partition, file.name.ToString()));
    }
    std::erase_if(strays, [&](const std::string& path) { return kept.contains(path); });
    ARROW_RETURN_NOT_OK(lock.CheckHeld());
    return context.storage->Delete(strays);
  });
}

// Gives the commit the latest of each value that the active commits have: Weir's state, and what
// other engines keep there, such as their checkpoints.
Status InheritValues(const Context& context, const scan::Snapshot& table,
                     hudi::CommitMetadata& heir) {
  bool is_refreshed = true;
  for (const hudi::Instant& instant : table.timeline.Commits()) {
    const auto take = [&](const nlohmann::json& record) {
      const hudi::CommitMetadata commit = hudi::CommitFromRecord(record);
      if (!commit.is_service) is_refreshed = commit.state.contains(state::kViewManifestState);
      for (const auto& [name, value] : commit.state) heir.state[name] = value;
      for (const auto& [key, value] : hudi::Member(record, "extraMetadata").items()) {
        if (key != "schema" && !key.starts_with("weir.") && value.is_string())
          heir.of_others[key] = value;
      }
    };
    ARROW_RETURN_NOT_OK(
        hudi::VisitRecordFile(context, hudi::InstantPath(instant, table.config.version), take));
  }
  heir.state.erase(state::kColumnsState);
  // What follows is known only from the order of the commits.
  if (txn::IsView(table.config) && !is_refreshed)
    return InvalidInput("another engine has written to the view; first run ",
                        CallTo("view refresh"));
  if (table.config.ordering.empty()) return Status::OK();
  ARROW_ASSIGN_OR_RAISE(const state::FoundManifest deletes,
                        state::FindDeleteManifest(context, table.config, table.timeline));
  if (!deletes.manifest) return Status::OK();
  if (!deletes.overwritten.empty() && !deletes.manifest->runs.empty()) {
    return InvalidInput("another engine has overwritten partitions in which the table remembers ",
                        "deletes; first make one write with Weir");
  }
  heir.state[state::kDeletesState] = deletes.manifest->ToString();
  return Status::OK();
}

// It lists the files as its own, so that their loss still shows.
Result<hudi::CommitMetadata> FirstCommitFor(const Context& context, const scan::Snapshot& table,
                                            std::span<const scan::FileSlice> slices) {
  hudi::CommitMetadata commit{.operation = state::kAlterOperation,
                              .schema = table.schema.data_avro};
  ARROW_RETURN_NOT_OK(InheritValues(context, table, commit));
  commit.stats.resize(slices.size());
  ARROW_RETURN_NOT_OK(context.executor->ParallelFor(slices.size(), [&](size_t i) {
    const scan::DataFile& base = slices[i].base.value();
    ARROW_ASSIGN_OR_RAISE(const auto file, scan::BaseFile::Open(context, slices[i], base));
    commit.stats[i] = {.group = slices[i].group,
                       .path = slices[i].PathOf(base),
                       .bytes = base.size,
                       .rows = file.rows()};
    return Status::OK();
  }));
  return commit;
}

// A log of version 6 has its base file's instant in its name. If Hudi upgrades the table later and
// does not find that instant, it applies the log again on top of every newer base file.
Status ArchiveBaseInstants(const txn::TableLock& lock, const hudi::TableConfig& config,
                           const std::string& schema, std::span<const scan::FileSlice> slices) {
  if (!config.names_logs_by_slice() || !config.merge_on_read() || slices.empty())
    return Status::OK();
  const hudi::Action action = hudi::WriteAction(config);
  ARROW_ASSIGN_OR_RAISE(
      const std::string content,
      hudi::SerializeCommit(lock.context(), {.operation = state::kAlterOperation, .schema = schema},
                            action, config.version));
  std::set<std::string> times;
  for (const scan::FileSlice& slice : slices) times.insert(slice.instant);
  std::vector<hudi::Instant> instants;
  for (const std::string& time : times) {
    instants.push_back({time, action, hudi::InstantState::kCompleted, time});
    ARROW_RETURN_NOT_OK(lock.Publish(instants.back(), config, content));
  }
  return txn::MoveToArchive(lock, lock.context(), config, instants);
}

// Returns the instant of its one commit.
Result<std::string> WriteNewTimeline(const txn::TableLock& lock, const scan::Snapshot& table,
                                     std::span<const scan::FileSlice> slices, int version) {
  const Context& context = lock.context();
  ARROW_RETURN_NOT_OK(CheckOneCommitHolds(context, slices));
  ARROW_ASSIGN_OR_RAISE(const hudi::CommitMetadata commit, FirstCommitFor(context, table, slices));
  hudi::Instant instant{.action = hudi::WriteAction(table.config)};
  ARROW_ASSIGN_OR_RAISE(const std::string content,
                        hudi::SerializeCommit(context, commit, instant.action, version));
  ARROW_RETURN_NOT_OK(DeleteAllButSlices(lock, table, slices));

  BeginStage(JobStage::kCommit);
  // The archive goes too, and Hudi may have moved commits there whose state is not yet stored.
  ARROW_ASSIGN_OR_RAISE(const auto store_state, state::PrepareToArchiveState(
                                                    lock, context, table.config, table.timeline, {},
                                                    std::string(table.timeline.archived_before())));
  if (!table.timeline.archived_before().empty()) ARROW_RETURN_NOT_OK(store_state());
  ARROW_RETURN_NOT_OK(lock.storage().DeleteTree(std::string(FolderOf(state::kInventoryIndex))));
  ARROW_RETURN_NOT_OK(state::PastTally::Delete(lock.storage()));
  ARROW_RETURN_NOT_OK(DeleteTimelineOf(lock, table.config, version));
  hudi::TableConfig config = table.config;
  config.version = version;
  ARROW_RETURN_NOT_OK(ArchiveBaseInstants(lock, config, commit.schema, slices));
  ARROW_ASSIGN_OR_RAISE(instant.time, lock.NextTime(table.timeline));
  ARROW_RETURN_NOT_OK(lock.Publish(instant, config, ""));
  ARROW_RETURN_NOT_OK(lock.Publish(instant.Inflight(), config, ""));
  instant.state = hudi::InstantState::kCompleted;
  ARROW_ASSIGN_OR_RAISE(instant.completion_time, lock.NextTime(table.timeline));
  ARROW_RETURN_NOT_OK(lock.Publish(instant, config, content));
  return instant.time;
}

Status SwitchVersion(const txn::TableLock& lock, const scan::Snapshot& table, int version,
                     AlterResult& result) {
  txn::Job& job = lock.job();
  const int old_version = table.config.version;
  ARROW_RETURN_NOT_OK(CheckNoSavepoint(table, version));
  ARROW_RETURN_NOT_OK(CheckNothingPending(table.timeline));
  std::vector<scan::FileSlice> slices;
  if (MustMergeLogs(old_version, version)) {
    ARROW_ASSIGN_OR_RAISE(slices, scan::ListTable(job.context(), table));
    if (std::ranges::any_of(slices, [](const auto& slice) { return !slice.logs.empty(); }))
      return Conflict("another writer has added logs meanwhile");
  }
  // The metadata table has a version of its own, which Hudi expects to be the table's.
  ARROW_RETURN_NOT_OK(DropMetadata(job, /*keeps_files=*/false, /*dry_run=*/false));
  ARROW_RETURN_NOT_OK(job.storage().DeleteTree(".hoodie/.index_defs"));
  ARROW_ASSIGN_OR_RAISE(hudi::Properties properties, PropertiesAs(job, table.config, version));
  const bool replaces_timeline = ReplacesTimeline(old_version, version);
  if (replaces_timeline && table.schema.data->num_fields() > 0) {
    ARROW_ASSIGN_OR_RAISE(const scan::Snapshot without_metadata, txn::LoadRecovered(job));
    ARROW_ASSIGN_OR_RAISE(result.instant,
                          WriteNewTimeline(lock, without_metadata, slices, version));
    properties[hudi::kHistoryBeginsKey] = result.instant;
  }
  ARROW_RETURN_NOT_OK(lock.CheckHeld());
  Status status = job.storage().Put(hudi::kHudiProperties, hudi::FormatProperties(properties));
  if (status.ok() && replaces_timeline) status = DeleteTimelineOf(lock, table.config, old_version);
  if (status.ok()) return status;
  return MakeError(ErrorKind::kCommitUnknown,
                   Concat("the change to version ", version, " may have taken effect, but has not ",
                          "finished (", status.message(), "); run it again"));
}

}  // namespace

Status PlanVersionChange(const txn::Job& job, const scan::Snapshot& table, int version,
                         bool counts_logs, AlterResult& result) {
  if (version != 6 && version != 8 && version != 9)
    return InvalidInput("there is no table version ", version, "; Weir handles 6, 8 and 9");
  const hudi::TableConfig& config = table.config;
  if (version == config.version) return Status::OK();
  ARROW_RETURN_NOT_OK(PropertiesAs(job, config, version));
  ARROW_RETURN_NOT_OK(CheckNoSavepoint(table, version));
  result.changes.push_back(Concat("go from table version ", config.version, " to ", version));
  if (version > config.version) {
    result.losses.push_back(Concat("access by Hudi before ", version == 8 ? "1.0" : "1.1",
                                   ", and by engines that lack version ", version));
  }
  if (ReplacesTimeline(config.version, version)) {
    hudi::CommitMetadata unused;
    ARROW_RETURN_NOT_OK(InheritValues(job.context(), table, unused));
    result.losses.emplace_back(
        "all of the table's past, for good: its timeline, its changes and its older files");
  }
  if (config.has_metadata_table)
    result.losses.emplace_back("Hudi's metadata table, until Spark's next write builds it again");
  if (!counts_logs || !config.merge_on_read() || !MustMergeLogs(config.version, version))
    return Status::OK();
  return ForEachSlice(job.context(), table, [&](const scan::FileSlice& slice) {
    if (slice.logs.empty()) return;
    ++result.file_groups;
    result.bytes_rewritten += slice.bytes();
  });
}

Status ChangeVersion(txn::Job& job, int version, AlterResult& result) {
  const auto attempt = [&](const scan::Snapshot& seen) {
    if (MustMergeLogs(seen.config.version, version)) {
      ARROW_ASSIGN_OR_RAISE(const ServiceResult merged, Compact(job, /*dry_run=*/false));
      result.bytes_written += merged.bytes_written;
      if (!merged.instant.empty()) result.instant = merged.instant;
    }
    ARROW_ASSIGN_OR_RAISE(const auto lock, job.Lock());
    ServiceResult unused;
    ARROW_ASSIGN_OR_RAISE(const scan::Snapshot table, LoadForCleaning(*lock, unused));
    if (table.config.version != version) return SwitchVersion(*lock, table, version, result);
    return table.config.properties->contains(hudi::kHistoryBeginsKey)
               ? DeleteTimelineOf(*lock, table.config, version == 6 ? 8 : 6)
               : Status::OK();
  };
  return txn::RunAttempts(job, attempt).status();
}

}  // namespace weir::services
