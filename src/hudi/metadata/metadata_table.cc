#include "hudi/metadata/metadata_table.h"

#include <algorithm>
#include <ranges>

#include "hudi/properties/config_files.h"
#include "storage/storage.h"

namespace weir::hudi {
namespace {

// Hudi builds a partition under an instant of zeros and a count, at any time in the table's life.
bool IsBuildInstant(const std::string& time) { return time.starts_with("00000000000000"); }

std::optional<DataFileName> ParseMetadataName(const std::string& name) {
  constexpr std::string_view kSuffix = ".hfile";
  if (name.starts_with('.')) return DataFileName::Parse(name);
  if (!name.ends_with(kSuffix)) return std::nullopt;
  return DataFileName::Parse(name.substr(0, name.size() - kSuffix.size()) + ".parquet");
}

}  // namespace

Result<MetadataTable> MetadataTable::Load(const Context& context, const TableConfig& config,
                                          const Timeline& timeline) {
  MetadataTable table{.context = context, .data_timeline = timeline};
  table.context.storage = Subfolder(context.storage, kMetadataFolder);
  ARROW_ASSIGN_OR_RAISE(table.config, LoadMetadataConfig(*table.context.storage));
  table.config.utc_timeline = config.utc_timeline;
  table.config.spark_zone = timeline.zone();
  ARROW_RETURN_NOT_OK(table.Refresh());
  return table;
}

// The timeline comes first, so that all which it has completed is among the files.
Status MetadataTable::Refresh() {
  Storage& storage = *context.storage;
  ARROW_ASSIGN_OR_RAISE(timeline, Timeline::List(storage, config));
  ARROW_ASSIGN_OR_RAISE(const auto entries, storage.List(kFilesPartition));
  files.clear();
  for (const FileEntry& entry : entries) {
    if (const auto name = ParseMetadataName(entry.name))
      files.push_back({*name, JoinPath(kFilesPartition, entry.name), entry.size});
  }
  std::ranges::sort(files, {}, [](const MetadataFile& file) {
    return std::tie(file.name.instant, file.name.log_version, file.name.write_token);
  });
  if (files.empty() || timeline.CountCommits() == 0)
    return Corrupt(storage.Describe(""), " has lost its files or its timeline");
  const bool is_one_group = std::ranges::all_of(
      files, [&](const MetadataFile& file) { return file.name.file_id == files[0].name.file_id; });
  if (is_one_group) return Status::OK();
  return Unsupported(storage.Describe(kFilesPartition), " has several file groups");
}

bool MetadataTable::HasCommitted(const std::string& instant) const {
  if (const Instant* write = timeline.FindWrite(instant)) return write->completed();
  const auto first = std::ranges::find_if(timeline.instants(), [](const Instant& active) {
    return active.writes_data() && !IsBuildInstant(active.time);
  });
  return first != timeline.instants().end() && instant < first->time;
}

bool MetadataTable::Counts(const std::string& instant) const {
  constexpr size_t kDigits = 17;
  if (!HasCommitted(instant)) return false;
  if (const Instant* action = data_timeline.Find(instant)) return action->completed();
  // On version 6, the metadata table's own instants are those that have a suffix.
  return config.version > 6 || instant.size() > kDigits || IsBuildInstant(instant) ||
         instant < data_timeline.archived_before();
}

bool MetadataTable::Follows(const MetadataFile& log, const std::string& base_instant) const {
  const Instant* write = config.version > 6 ? timeline.FindWrite(log.name.instant) : nullptr;
  if (write == nullptr) return log.name.instant >= base_instant;
  return !write->completed() || write->completion_time >= base_instant;
}

MetadataSlice MetadataTable::CurrentSlice() const {
  MetadataSlice slice;
  for (const MetadataFile& file : files) {
    if (!file.name.is_log() && HasCommitted(file.name.instant)) slice.base = file;
  }
  for (const MetadataFile& file : files) {
    if (file.name.is_log() && (config.version == 6 || HasCommitted(file.name.instant)) &&
        (!slice.base || Follows(file, slice.base->name.instant))) {
      slice.logs.push_back(file);
    }
  }
  return slice;
}

const Instant* MetadataTable::LastCompaction() const {
  for (const Instant& instant : timeline.instants() | std::views::reverse) {
    if (instant.completed() && instant.action == Action::kCommit) return &instant;
  }
  return nullptr;
}

bool MetadataTable::IsCompacted(const Instant& instant) const {
  const Instant* last = LastCompaction();
  return last != nullptr && instant.completed() &&
         (config.version == 6 ? instant.time : instant.completion_time) < last->time;
}

Status WithMetadataRemedy(const Status& status) {
  if (!Is(ErrorKind::kCorrupt, status) && !Is(ErrorKind::kUnsupported, status)) return status;
  return status.WithMessage(status.message(), "; run ", CallTo("metadata drop"),
                            ", and Spark's next write builds the metadata table anew");
}

}  // namespace weir::hudi
