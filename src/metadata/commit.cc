#include "metadata/commit.h"

#include <arrow/buffer.h>
#include <arrow/io/memory.h>

#include <array>

#include "codec/hfile/writer.h"
#include "hudi/log/log_block.h"
#include "hudi/metadata/metadata_table.h"
#include "hudi/timeline/rewrite_plan.h"
#include "metadata/instants.h"
#include "metadata/upkeep.h"

namespace weir::metadata {
namespace {

Result<std::shared_ptr<arrow::Buffer>> EncodeChanges(const Context& context,
                                                     const hudi::ListingCodec& codec,
                                                     const FileChanges& changes) {
  hudi::Listing partitions;
  std::map<std::string, const hudi::Listing*> records = {
      {std::string(hudi::kAllPartitionsKey), &partitions}};
  for (const auto& [partition, listing] : changes) {
    if (!records.emplace(hudi::KeyOfPartition(partition), &listing).second)
      return InvalidInput("Hudi's metadata table cannot list a partition named ", partition);
    if (std::ranges::any_of(listing,
                            [](const auto& file) { return file.second != hudi::kRemoved; }))
      partitions[hudi::KeyOfPartition(partition)] = 0;
  }
  ARROW_ASSIGN_OR_RAISE(const auto out, arrow::io::BufferOutputStream::Create(0, context.pool()));
  hfile::Writer writer(*out, context.pool());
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
Result<std::string> InstantToBuildOn(const hudi::MetadataTable& table,
                                     const hudi::MetadataSlice& slice) {
  std::string instant = slice.instant();
  for (const hudi::Instant& pending : table.timeline.instants()) {
    if (pending.action != hudi::Action::kCompaction) continue;
    ARROW_ASSIGN_OR_RAISE(const hudi::RewritePlan plan,
                          hudi::ReadRewritePlan(table.context, pending, table.config.version));
    if (std::ranges::count(plan.slices, table.group(), &hudi::PlannedSlice::group) > 0)
      instant = pending.time;
  }
  return instant;
}

Result<hudi::WriteStat> PlaceMetadataLog(const hudi::MetadataTable& table,
                                         const hudi::MetadataSlice& slice,
                                         const std::string& instant) {
  hudi::WriteStat stat{.group = table.group()};
  ARROW_ASSIGN_OR_RAISE(stat.previous_commit, InstantToBuildOn(table, slice));
  hudi::DataFileName name{stat.group.file_id,
                          table.config.names_logs_by_slice() ? stat.previous_commit : instant,
                          "0-0-0", 1};
  for (const hudi::MetadataFile& file : table.files) {
    if (file.name.instant == name.instant)
      name.log_version = std::max(name.log_version, file.name.log_version + 1);
  }
  stat.path = JoinPath(hudi::kFilesPartition, name.ToString());
  stat.log_version = name.log_version;
  stat.log_files = {name.ToString()};
  return stat;
}

Status WriteDeltaCommit(const txn::TableLock& lock, const hudi::MetadataTable& table,
                        const std::string& instant, const FileChanges& changes) {
  const Context& context = table.context;
  const hudi::MetadataSlice slice = table.CurrentSlice();
  ARROW_ASSIGN_OR_RAISE(const hudi::ListingCodec codec, hudi::CodecOf(table, slice));
  ARROW_ASSIGN_OR_RAISE(const auto content, EncodeChanges(context, codec, changes));
  ARROW_ASSIGN_OR_RAISE(const auto out, arrow::io::BufferOutputStream::Create(0, context.pool()));
  ARROW_RETURN_NOT_OK(hudi::WriteLogBlock(
      *out, hudi::LogBlockType::kHFile,
      {{hudi::LogHeaderKey::kInstant, instant}, {hudi::LogHeaderKey::kSchema, codec.schema_text()}},
      std::array{std::string_view(*content)}));
  ARROW_ASSIGN_OR_RAISE(const auto log, out->Finish());

  ARROW_ASSIGN_OR_RAISE(hudi::WriteStat stat, PlaceMetadataLog(table, slice, instant));
  stat.bytes = log->size();
  stat.rows = stat.updates = std::ssize(changes) + 1;
  const hudi::Instant requested{instant, hudi::Action::kDeltaCommit};
  ARROW_ASSIGN_OR_RAISE(const std::string record,
                        hudi::SerializeCommit(context,
                                              {.operation = "UPSERT_PREPPED",
                                               .schema = codec.SchemaWithoutMetaColumns(),
                                               .stats = {stat}},
                                              requested.action, table.config.version));
  ARROW_RETURN_NOT_OK(PutInMetadata(lock, table, requested, ""));
  // Hudi rolls the metadata table back without markers, and on version 6 finds the group here.
  ARROW_RETURN_NOT_OK(PutInMetadata(lock, table, requested.Inflight(), record));
  ARROW_RETURN_NOT_OK(context.storage->Put(stat.path, std::string_view(*log)));
  return CompleteInMetadata(lock, table, requested, record);
}

// The files that it lists and storage lacks. It lists every partition.
Result<FileChanges> FindFilesGone(const txn::Job& job, const hudi::TableConfig& config,
                                  const hudi::Timeline& timeline) {
  FileChanges gone;
  if (!config.has_metadata_table) return gone;
  const auto compare = [&](const std::string& key, const hudi::Listing& listing) {
    if (key == hudi::kAllPartitionsKey || listing.empty() || !hudi::StaysInTable(key))
      return Status::OK();
    ARROW_ASSIGN_OR_RAISE(const auto entries, job.storage().List(hudi::PartitionOfKey(key)));
    for (const auto& [name, size] : listing) {
      if (!std::ranges::binary_search(entries, name, {}, &FileEntry::name))
        gone[hudi::PartitionOfKey(key)][name] = hudi::kRemoved;
    }
    return Status::OK();
  };
  ARROW_RETURN_NOT_OK(hudi::WithMetadataRemedy([&] {
    ARROW_ASSIGN_OR_RAISE(const hudi::MetadataTable table,
                          hudi::MetadataTable::Load(job.context(), config, timeline));
    return hudi::ForEachListing(table, table.CurrentSlice(), compare);
  }()));
  return gone;
}

class MetadataParticipant : public txn::Participant {
 public:
  Status BeforeAction(const txn::TableLock& lock, const hudi::TableConfig& config,
                      const hudi::Timeline& timeline) const override {
    return MaintainMetadata(lock, config, timeline);
  }

  Status RecordWrite(const txn::TableLock& lock, const hudi::TableConfig& config,
                     const hudi::Timeline& timeline, const std::string& instant,
                     std::span<const hudi::WriteStat> files) const override {
    FileChanges added;
    for (const hudi::WriteStat& file : files)
      added[file.group.partition][std::string(NameOf(file.path))] = file.bytes;
    return RecordInMetadata(lock, config, timeline, instant, added);
  }

  Status Retract(const txn::Job& job, const hudi::TableConfig& config,
                 const hudi::Timeline& timeline,
                 const std::vector<std::string>& instants) const override {
    if (!config.has_metadata_table) return Status::OK();
    return hudi::WithMetadataRemedy([&] {
      ARROW_ASSIGN_OR_RAISE(hudi::MetadataTable table,
                            hudi::MetadataTable::Load(job.context(), config, timeline));
      for (const std::string& instant : instants)
        ARROW_RETURN_NOT_OK(metadata::Retract(table, instant));
      return Status::OK();
    }());
  }

  Status BeforeUndo(const txn::TableLock& lock, const hudi::TableConfig& config,
                    const hudi::Timeline& timeline) const override {
    return ChangeMetadata(lock, config, timeline);
  }

  Status RecordUndo(const txn::TableLock& lock, const hudi::TableConfig& config,
                    const hudi::Timeline& timeline, const std::string& instant) const override {
    ARROW_ASSIGN_OR_RAISE(const FileChanges gone, FindFilesGone(lock.job(), config, timeline));
    return gone.empty() ? Status::OK() : RecordInMetadata(lock, config, timeline, instant, gone);
  }
};

}  // namespace

FileChanges FilesRemoved(const hudi::FilesByPartition& files) {
  FileChanges changes;
  for (const auto& [partition, names] : files) {
    for (const std::string& name : names) changes[partition][name] = hudi::kRemoved;
  }
  return changes;
}

Status RecordInMetadata(const txn::TableLock& lock, const hudi::TableConfig& config,
                        const hudi::Timeline& timeline, const std::string& instant,
                        const FileChanges& changes) {
  return ChangeMetadata(lock, config, timeline, [&](hudi::MetadataTable& table) {
    ARROW_RETURN_NOT_OK(Retract(table, instant));
    if (table.timeline.Find(instant) != nullptr)
      return Conflict("a compaction of the metadata table has taken the instant ", instant);
    return WriteDeltaCommit(lock, table, instant, changes);
  });
}

const txn::Participant& AsParticipant() {
  static const MetadataParticipant participant;
  return participant;
}

}  // namespace weir::metadata
