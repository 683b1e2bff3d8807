#include "write/metadata_compaction.h"

#include <arrow/io/interfaces.h>

#include <set>

#include "format/commit_metadata.h"
#include "format/hfile_writer.h"
#include "format/markers.h"
#include "format/metadata_listing.h"
#include "format/rewrite_plan.h"
#include "write/metadata_instants.h"

namespace weir {
namespace {

// Empty if it must wait: what a pending action has recorded must not get into a base file.
Result<std::string> TimeForMetadataCompaction(const MetadataTable& table) {
  std::string last_commit;
  for (const Instant& instant : table.timeline.instants()) {
    if (instant.action.ends_with("compaction")) return "";
    if (instant.completed() && instant.action == "deltacommit") last_commit = instant.time;
  }
  for (const Instant& action : table.data_timeline.instants()) {
    if (action.completed()) continue;
    // Version 6 takes all that began before a compaction to be in it.
    const Instant* recorded = table.timeline.FindWrite(action.time);
    if (!table.config.records_completion_times() ? action.time <= last_commit
                                                 : recorded != nullptr && recorded->completed())
      return "";
  }
  if (!table.config.records_completion_times()) return last_commit + "001";
  return table.timeline.NextTime(table.context.clock->Now(), table.data_timeline.latest_time());
}

PlannedSlice PlanOfMetadataSlice(const MetadataTable& table, const MetadataSlice& slice) {
  PlannedSlice planned{.group = table.group(), .instant = slice.instant()};
  if (slice.base) {
    planned.base = NameOf(slice.base->path);
    planned.base_bytes = slice.base->size;
  }
  for (const MetadataFile& log : slice.logs) {
    planned.logs.emplace_back(NameOf(log.path));
    planned.log_bytes += log.size;
  }
  return planned;
}

Result<WriteStat> WriteMetadataBase(const MetadataTable& table, const PlannedSlice& planned,
                                    const ListingCodec& codec, const std::string& instant) {
  const Context& context = table.context;
  MetadataSlice slice = table.CurrentSlice();
  std::erase_if(slice.logs, [&](const MetadataFile& log) {
    return std::ranges::count(planned.logs, NameOf(log.path)) == 0;
  });
  WriteStat stat{
      .group = planned.group,
      .path = Concat(kFilesPartition, "/", planned.group.file_id, "_0-0-0_", instant, ".hfile"),
      .previous_commit = planned.instant};
  ARROW_ASSIGN_OR_RAISE(const auto out, context.storage->Create(stat.path));
  HFileWriter writer(*out, context.pool());
  ByteBuffer record(context.pool());
  const auto add = [&](std::string_view key, const Listing& listing) {
    ++stat.rows;
    record.Clear();
    codec.Encode(key, listing, record);
    return writer.Add(key, record.view());
  };
  ARROW_RETURN_NOT_OK(
      ForEachListing(table, slice, [&](const std::string& key, const Listing& listing) {
        return listing.empty() ? Status::OK() : add(key, listing);
      }));
  if (stat.rows == 0) ARROW_RETURN_NOT_OK(add(kAllPartitionsKey, {}));
  ARROW_ASSIGN_OR_RAISE(stat.bytes, writer.Finish(codec.schema_text(), context.clock->Now()));
  ARROW_RETURN_NOT_OK(out->Close());
  return stat;
}

Status RunMetadataCompaction(const Job& job, MetadataTable& table, const Instant& pending,
                             std::span<const PlannedSlice> plan) {
  ARROW_RETURN_NOT_OK(PutInMetadata(job, table, pending.Inflight(), ""));
  ARROW_ASSIGN_OR_RAISE(const ListingCodec codec, CodecOf(table, table.CurrentSlice()));
  CommitMetadata commit{.operation = "COMPACT", .schema = codec.SchemaWithoutMetaColumns()};
  for (const PlannedSlice& planned : plan) {
    if (planned.group != table.group()) continue;
    ARROW_ASSIGN_OR_RAISE(commit.stats.emplace_back(),
                          WriteMetadataBase(table, planned, codec, pending.time));
  }
  ARROW_ASSIGN_OR_RAISE(const std::string record,
                        SerializeCommit(table.context, commit, "commit", table.config.version));
  ARROW_RETURN_NOT_OK(CompleteInMetadata(job, table, pending, record));
  return table.Refresh();
}

}  // namespace

Status CompactMetadata(const Job& job, MetadataTable& table, int least_commits) {
  const auto due = std::ranges::count_if(table.timeline.instants(), [&](const Instant& instant) {
    return instant.completed() && instant.action == "deltacommit" && !table.IsCompacted(instant);
  });
  if (due < least_commits) return Status::OK();
  ARROW_ASSIGN_OR_RAISE(const std::string time, TimeForMetadataCompaction(table));
  if (time.empty()) return Status::OK();
  const Instant pending{time, "compaction"};
  const std::vector slices = {PlanOfMetadataSlice(table, table.CurrentSlice())};
  ARROW_ASSIGN_OR_RAISE(const std::string plan, SerializeCompactionPlan(table.context, slices));
  ARROW_RETURN_NOT_OK(PutInMetadata(job, table, pending, plan));
  return RunMetadataCompaction(job, table, pending, slices);
}

Status FinishMetadataCompaction(const Job& job, MetadataTable& table, const Instant& pending) {
  Storage& storage = *table.context.storage;
  ARROW_ASSIGN_OR_RAISE(const RewritePlan plan,
                        ReadRewritePlan(table.context, pending, table.config.version));
  std::set<std::string> partitions;
  for (const PlannedSlice& slice : plan.slices) partitions.insert(slice.group.partition);
  std::vector<std::string> begun;
  for (const std::string& partition : partitions) {
    ARROW_ASSIGN_OR_RAISE(const auto entries, storage.List(partition));
    for (const FileEntry& file : entries) {
      if (file.name.ends_with(Concat("_", pending.time, ".hfile")))
        begun.push_back(JoinPath(partition, file.name));
    }
  }
  ARROW_RETURN_NOT_OK(storage.Delete(begun));
  ARROW_RETURN_NOT_OK(storage.DeleteTree(MarkerFolder(pending.time)));
  return RunMetadataCompaction(job, table, pending, plan.slices);
}

}  // namespace weir
