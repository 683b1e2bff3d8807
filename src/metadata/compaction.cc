#include <arrow/io/interfaces.h>

#include <set>

#include "codec/hfile/writer.h"
#include "hudi/markers.h"
#include "hudi/metadata/metadata_table.h"
#include "hudi/timeline/commit_metadata.h"
#include "hudi/timeline/rewrite_plan.h"
#include "metadata/instants.h"

namespace weir::metadata {
namespace {

// Empty if it must wait: what a pending action has recorded must not get into a base file.
Result<std::string> TimeForMetadataCompaction(const hudi::MetadataTable& table) {
  std::string last_commit;
  for (const hudi::Instant& instant : table.timeline.instants()) {
    if (instant.is_compaction()) return "";
    if (instant.completed() && instant.action == hudi::Action::kDeltaCommit)
      last_commit = instant.time;
  }
  for (const hudi::Instant& action : table.data_timeline.instants()) {
    if (action.completed()) continue;
    // Version 6 takes all that began before a compaction to be in it.
    const hudi::Instant* recorded = table.timeline.FindWrite(action.time);
    if (!table.config.records_completion_times() ? action.time <= last_commit
                                                 : recorded != nullptr && recorded->completed())
      return "";
  }
  if (!table.config.records_completion_times()) return last_commit + "001";
  return table.timeline.NextTime(table.context.clock->Now(), table.data_timeline.latest_time());
}

hudi::PlannedSlice PlanOfMetadataSlice(const hudi::MetadataTable& table,
                                       const hudi::MetadataSlice& slice) {
  hudi::PlannedSlice planned{.group = table.group(), .instant = slice.instant()};
  if (slice.base) {
    planned.base = NameOf(slice.base->path);
    planned.base_bytes = slice.base->size;
  }
  for (const hudi::MetadataFile& log : slice.logs) {
    planned.logs.emplace_back(NameOf(log.path));
    planned.log_bytes += log.size;
  }
  return planned;
}

Result<hudi::WriteStat> WriteMetadataBase(const hudi::MetadataTable& table,
                                          const hudi::PlannedSlice& planned,
                                          const hudi::ListingCodec& codec,
                                          const std::string& instant) {
  const Context& context = table.context;
  hudi::MetadataSlice slice = table.CurrentSlice();
  std::erase_if(slice.logs, [&](const hudi::MetadataFile& log) {
    return std::ranges::count(planned.logs, NameOf(log.path)) == 0;
  });
  hudi::WriteStat stat{.group = planned.group,
                       .path = Concat(hudi::kFilesPartition, "/", planned.group.file_id, "_0-0-0_",
                                      instant, ".hfile"),
                       .previous_commit = planned.instant};
  ARROW_ASSIGN_OR_RAISE(const auto out, context.storage->Create(stat.path));
  hfile::Writer writer(*out, context.pool());
  ByteBuffer record(context.pool());
  const auto add = [&](std::string_view key, const hudi::Listing& listing) {
    ++stat.rows;
    record.Clear();
    codec.Encode(key, listing, record);
    return writer.Add(key, record.view());
  };
  ARROW_RETURN_NOT_OK(
      hudi::ForEachListing(table, slice, [&](const std::string& key, const hudi::Listing& listing) {
        return listing.empty() ? Status::OK() : add(key, listing);
      }));
  if (stat.rows == 0) ARROW_RETURN_NOT_OK(add(hudi::kAllPartitionsKey, {}));
  ARROW_ASSIGN_OR_RAISE(stat.bytes, writer.Finish(codec.schema_text(), context.clock->Now()));
  ARROW_RETURN_NOT_OK(out->Close());
  return stat;
}

Status RunMetadataCompaction(const txn::TableLock& lock, hudi::MetadataTable& table,
                             const hudi::Instant& pending,
                             std::span<const hudi::PlannedSlice> plan) {
  ARROW_RETURN_NOT_OK(PutInMetadata(lock, table, pending.Inflight(), ""));
  ARROW_ASSIGN_OR_RAISE(const hudi::ListingCodec codec, hudi::CodecOf(table, table.CurrentSlice()));
  hudi::CommitMetadata commit{.operation = "COMPACT", .schema = codec.SchemaWithoutMetaColumns()};
  for (const hudi::PlannedSlice& planned : plan) {
    if (planned.group != table.group()) continue;
    ARROW_ASSIGN_OR_RAISE(commit.stats.emplace_back(),
                          WriteMetadataBase(table, planned, codec, pending.time));
  }
  ARROW_ASSIGN_OR_RAISE(
      const std::string record,
      hudi::SerializeCommit(table.context, commit, hudi::Action::kCommit, table.config.version));
  ARROW_RETURN_NOT_OK(CompleteInMetadata(lock, table, pending, record));
  return table.Refresh();
}

}  // namespace

Status CompactMetadata(const txn::TableLock& lock, hudi::MetadataTable& table, int least_commits) {
  const auto due =
      std::ranges::count_if(table.timeline.instants(), [&](const hudi::Instant& instant) {
        return instant.completed() && instant.action == hudi::Action::kDeltaCommit &&
               !table.IsCompacted(instant);
      });
  if (due < least_commits) return Status::OK();
  ARROW_ASSIGN_OR_RAISE(const std::string time, TimeForMetadataCompaction(table));
  if (time.empty()) return Status::OK();
  const hudi::Instant pending{time, hudi::Action::kCompaction};
  const std::vector slices = {PlanOfMetadataSlice(table, table.CurrentSlice())};
  ARROW_ASSIGN_OR_RAISE(const std::string plan,
                        hudi::SerializeCompactionPlan(table.context, slices));
  ARROW_RETURN_NOT_OK(PutInMetadata(lock, table, pending, plan));
  return RunMetadataCompaction(lock, table, pending, slices);
}

Status FinishMetadataCompaction(const txn::TableLock& lock, hudi::MetadataTable& table,
                                const hudi::Instant& pending) {
  Storage& storage = *table.context.storage;
  ARROW_ASSIGN_OR_RAISE(const hudi::RewritePlan plan,
                        hudi::ReadRewritePlan(table.context, pending, table.config.version));
  std::set<std::string> partitions;
  for (const hudi::PlannedSlice& slice : plan.slices) partitions.insert(slice.group.partition);
  std::vector<std::string> begun;
  for (const std::string& partition : partitions) {
    ARROW_ASSIGN_OR_RAISE(const auto entries, storage.List(partition));
    for (const FileEntry& file : entries) {
      if (file.name.ends_with(Concat("_", pending.time, ".hfile")))
        begun.push_back(JoinPath(partition, file.name));
    }
  }
  ARROW_RETURN_NOT_OK(storage.Delete(begun));
  ARROW_RETURN_NOT_OK(storage.DeleteTree(hudi::MarkerFolder(pending.time)));
  return RunMetadataCompaction(lock, table, pending, plan.slices);
}

}  // namespace weir::metadata
