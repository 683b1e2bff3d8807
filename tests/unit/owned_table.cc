#include "owned_table.h"

#include <arrow/io/memory.h>

#include "codec/hfile/writer.h"
#include "engine/engine.h"
#include "hudi/metadata/metadata_table.h"
#include "state/settings.h"
#include "storage/storage.h"

namespace weir::test {
namespace {

hudi::MetadataTable MetadataAt(const std::filesystem::path& root) {
  Context context = engine::DefaultContext(root, 1);
  context.fetcher = context.executor;
  const hudi::TableConfig config = Must(Must(state::LoadConfig(context)));
  return Must(hudi::MetadataTable::Load(context, config,
                                        Must(hudi::Timeline::List(*context.storage, config))));
}

}  // namespace

const char* const kListingSchema = R"({"type": "record", "name": "HoodieMetadataRecord", "fields": [
  {"name": "_hoodie_commit_time", "type": ["null", "string"]},
  {"name": "key", "type": "string"}, {"name": "type", "type": "int"},
  {"name": "filesystemMetadata", "type": ["null", {"type": "map", "values": {"type": "record",
    "name": "F", "fields": [{"name": "size", "type": "long"}, {"name": "isDeleted", "type": "boolean"}]}}]},
  {"name": "BloomFilterMetadata", "type": ["null", "bytes"]}]})";

void Disown(Storage& storage) {
  state::Settings settings{.options = Must(state::Settings::Load(storage)).options};
  Must(settings.Store(AssumedLock(), storage));
}

void CreateOwnedTable(const Table& table, const std::filesystem::path& root) {
  Must(table.Create(
      arrow::Schema({arrow::field("id", arrow::int32()), arrow::field("part", arrow::utf8()),
                     arrow::field("v", arrow::int32())})));
  const Context context = engine::DefaultContext(root, 1);
  Disown(*context.storage);
  const int version = Must(Must(state::LoadConfig(context))).version;
  const auto metadata = Subfolder(context.storage, hudi::kMetadataFolder);
  Must(metadata->Put(".hoodie/hoodie.properties",
                     Concat("hoodie.table.name=m\nhoodie.table.version=", version)));

  const std::string built = version == 6 ? "00000000000000010" : "00000000000000000";
  const auto base = Must(metadata->Create(Concat("files/files-0000-0_0-1-2_", built, ".hfile")));
  ByteBuffer record(context.pool());
  Must(hudi::ListingCodec::Make(kListingSchema)).Encode(hudi::kAllPartitionsKey, {}, record);
  hfile::Writer writer(*base, context.pool());
  Must(writer.Add(hudi::kAllPartitionsKey, record.view()));
  Must(writer.Finish(kListingSchema, TimePoint()));
  Must(base->Close());
  Must(metadata->Put(hudi::InstantPath({built, hudi::Action::kDeltaCommit,
                                        hudi::InstantState::kCompleted, "20240101000000000"},
                                       version),
                     ""));
  SetHudiProperty(root, "hoodie.table.metadata.partitions", "files");
  Must(table.ChangeSettings({{kOtherWritersKey, "none"}, {kIndexTypeKey, "SIMPLE"}}));
}

void SetHudiProperty(const std::filesystem::path& root, const std::string& key,
                     const std::string& value) {
  constexpr const char* kPath = ".hoodie/hoodie.properties";
  const auto storage = engine::DefaultContext(root, 1).storage;
  hudi::Properties properties = Must(hudi::ParseProperties(Must(ReadWholeFile(*storage, kPath))));
  properties[key] = value;
  Must(storage->Put(kPath, hudi::FormatProperties(properties)));
}

FileSizes FilesInMetadata(const std::filesystem::path& root) {
  const hudi::MetadataTable table = MetadataAt(root);
  FileSizes files;
  Must(hudi::ForEachListing(table, table.CurrentSlice(),
                            [&](const std::string& key, const hudi::Listing& listing) {
                              if (key == hudi::kAllPartitionsKey) return Status::OK();
                              for (const auto& [name, size] : listing)
                                files[JoinPath(hudi::PartitionOfKey(key), name)] = size;
                              return Status::OK();
                            }));
  return files;
}

FileSizes FilesInStorage(const std::filesystem::path& root) {
  FileSizes files;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(root)) {
    const std::string path = entry.path().lexically_relative(root);
    if (path.starts_with(".hoodie/") || !hudi::DataFileName::Parse(NameOf(path))) continue;
    if (entry.file_size() > 0) files[path] = static_cast<int64_t>(entry.file_size());
  }
  return files;
}

std::vector<std::string> MetadataActions(const std::filesystem::path& root) {
  const hudi::MetadataTable table = MetadataAt(root);
  std::vector<std::string> actions;
  for (const hudi::Instant& instant : table.timeline.instants())
    actions.push_back(Concat(instant.action, instant.completed() ? "" : "."));
  return actions;
}

}  // namespace weir::test
