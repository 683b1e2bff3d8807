#include "write/metadata_commit.h"

#include <arrow/buffer.h>
#include <arrow/io/memory.h>

#include <array>

#include "format/hfile_writer.h"
#include "format/log_block.h"
#include "format/metadata_listing.h"
#include "format/rewrite_plan.h"
#include "write/metadata_instants.h"
#include "write/metadata_upkeep.h"

namespace weir {
namespace {

Result<std::shared_ptr<arrow::Buffer>> EncodeChanges(const Context& context,
                                                     const ListingCodec& codec,
                                                     const FileChanges& changes) {
  Listing partitions;
  std::map<std::string, const Listing*> records = {{std::string(kAllPartitionsKey), &partitions}};
  for (const auto& [partition, listing] : changes) {
    if (!records.emplace(KeyOfPartition(partition), &listing).second)
      return InvalidInput("Hudi's metadata table cannot list a partition named ", partition);
    if (std::ranges::any_of(listing, [](const auto& file) { return file.second != kRemoved; }))
      partitions[KeyOfPartition(partition)] = 0;
  }
  ARROW_ASSIGN_OR_RAISE(const auto out, arrow::io::BufferOutputStream::Create(0, context.pool()));
  HFileWriter writer(*out, context.pool());
  ByteBuffer record(context.pool());
  for (const auto& [key, listing] : records) {
    record.Clear();
    codec.Encode(key, *listing, record);
    ARROW_RETURN_NOT_OK(writer.Add(key, record.view()));
  }
  ARROW_RETURN_NOT_OK(writer.Finish(codec.schema_text(), context.clock->Now()));
  return out->Finish();
}

// The instant that a new log builds on: that of the base file, or of a pending compaction.
Result<std::string> InstantToBuildOn(const MetadataTable& table, const MetadataSlice& slice) {
  std::string instant = slice.instant();
  for (const Instant& pending : table.timeline.instants()) {
    if (pending.action != "compaction") continue;
    ARROW_ASSIGN_OR_RAISE(const RewritePlan plan,
                          ReadRewritePlan(table.context, pending, table.config.version));
    if (std::ranges::count(plan.slices, table.group(), &PlannedSlice::group) > 0)
      instant = pending.time;
  }
  return instant;
}

Result<WriteStat> PlaceMetadataLog(const MetadataTable& table, const MetadataSlice& slice,
                                   const std::string& instant) {
  WriteStat stat{.group = table.group()};
  ARROW_ASSIGN_OR_RAISE(stat.previous_commit, InstantToBuildOn(table, slice));
  DataFileName name{stat.group.file_id,
                    table.config.names_logs_by_slice() ? stat.previous_commit : instant, "0-0-0",
                    1};
  for (const MetadataFile& file : table.files) {
    if (file.name.instant == name.instant)
      name.log_version = std::max(name.log_version, file.name.log_version + 1);
  }
  stat.path = JoinPath(kFilesPartition, name.ToString());
  stat.log_version = name.log_version;
  stat.log_files = {name.ToString()};
  return stat;
}

Status WriteDeltaCommit(const Job& job, const MetadataTable& table, const std::string& instant,
                        const FileChanges& changes) {
  const Context& context = table.context;
  const MetadataSlice slice = table.CurrentSlice();
  ARROW_ASSIGN_OR_RAISE(const ListingCodec codec, CodecOf(table, slice));
  ARROW_ASSIGN_OR_RAISE(const auto content, EncodeChanges(context, codec, changes));
  ARROW_ASSIGN_OR_RAISE(const auto out, arrow::io::BufferOutputStream::Create(0, context.pool()));
  ARROW_RETURN_NOT_OK(WriteLogBlock(
      *out, LogBlockType::kHFile,
      {{LogHeaderKey::kInstant, instant}, {LogHeaderKey::kSchema, codec.schema_text()}},
      std::array{std::string_view(*content)}));
  ARROW_ASSIGN_OR_RAISE(const auto log, out->Finish());

  ARROW_ASSIGN_OR_RAISE(WriteStat stat, PlaceMetadataLog(table, slice, instant));
  stat.bytes = log->size();
  stat.rows = stat.updates = std::ssize(changes) + 1;
  const Instant requested{instant, "deltacommit"};
  ARROW_ASSIGN_OR_RAISE(const std::string record,
                        SerializeCommit(context,
                                        {.operation = "UPSERT_PREPPED",
                                         .schema = codec.SchemaWithoutMetaColumns(),
                                         .stats = {stat}},
                                        requested.action, table.config.version));
  ARROW_RETURN_NOT_OK(PutInMetadata(job, table, requested, ""));
  // Hudi rolls the metadata table back without markers, and on version 6 finds the group here.
  ARROW_RETURN_NOT_OK(PutInMetadata(job, table, requested.Inflight(), record));
  ARROW_RETURN_NOT_OK(context.storage->Put(stat.path, std::string_view(*log)));
  return CompleteInMetadata(job, table, requested, record);
}

}  // namespace

FileChanges FilesAdded(std::span<const WriteStat> stats) {
  FileChanges changes;
  for (const WriteStat& stat : stats)
    changes[stat.group.partition][std::string(NameOf(stat.path))] = stat.bytes;
  return changes;
}

FileChanges FilesRemoved(const FilesByPartition& files) {
  FileChanges changes;
  for (const auto& [partition, names] : files) {
    for (const std::string& name : names) changes[partition][name] = kRemoved;
  }
  return changes;
}

Status RecordInMetadata(Job& job, const TableConfig& config, const Timeline& timeline,
                        const std::string& instant, const FileChanges& changes) {
  return ChangeMetadata(job, config, timeline, [&](MetadataTable& table) {
    ARROW_RETURN_NOT_OK(Retract(table, instant));
    if (table.timeline.Find(instant) != nullptr)
      return Conflict("a compaction of the metadata table has taken the instant ", instant);
    return WriteDeltaCommit(job, table, instant, changes);
  });
}

Status RetractFromMetadata(const Job& job, const TableConfig& config, const Timeline& timeline,
                           const std::vector<std::string>& instants) {
  if (!config.has_metadata_table) return Status::OK();
  return WithMetadataRemedy([&] {
    ARROW_ASSIGN_OR_RAISE(MetadataTable table,
                          MetadataTable::Load(job.context(), config, timeline));
    for (const std::string& instant : instants) ARROW_RETURN_NOT_OK(Retract(table, instant));
    return Status::OK();
  }());
}

Result<FileChanges> FindFilesGone(const Job& job, const TableConfig& config,
                                  const Timeline& timeline) {
  FileChanges gone;
  if (!config.has_metadata_table) return gone;
  const auto compare = [&](const std::string& key, const Listing& listing) {
    if (key == kAllPartitionsKey || listing.empty() || !StaysInTable(key)) return Status::OK();
    ARROW_ASSIGN_OR_RAISE(const auto entries, job.storage().List(PartitionOfKey(key)));
    for (const auto& [name, size] : listing) {
      if (!std::ranges::binary_search(entries, name, {}, &FileEntry::name))
        gone[PartitionOfKey(key)][name] = kRemoved;
    }
    return Status::OK();
  };
  ARROW_RETURN_NOT_OK(WithMetadataRemedy([&] {
    ARROW_ASSIGN_OR_RAISE(const MetadataTable table,
                          MetadataTable::Load(job.context(), config, timeline));
    return ForEachListing(table, table.CurrentSlice(), compare);
  }()));
  return gone;
}

}  // namespace weir
