#include "hudi/archive/archive.h"

#include <arrow/io/interfaces.h>
#include <arrow/record_batch.h>

#include <nlohmann/json.hpp>

#include "base/bytes.h"
#include "base/text.h"
#include "codec/avro/container.h"
#include "codec/parquet/reader.h"
#include "hudi/archive/history_manifest.h"
#include "hudi/log/log_block.h"
#include "hudi/timeline/instant_time.h"
#include "schema/type_conversion.h"

namespace weir::hudi {
namespace {

using nlohmann::json;

// A file is written after all in it has completed. The margin is for zones and clocks.
bool MayHoldLater(const FileEntry& file, const std::string& since) {
  return FormatInstantTime(file.modified + std::chrono::days(1), TimeZone()) > since;
}

void VisitLogEntry(const json& entry, const ArchiveVisitor& visit) {
  const std::string state = TextMember(entry, "actionState");
  if (!state.empty() && state != "COMPLETED") return;
  const std::string time = TextMember(entry, "commitTime");
  const Instant instant{time, ParseAction(TextMember(entry, "actionType")),
                        InstantState::kCompleted,
                        std::max(time, TextMember(entry, "stateTransitionTime"))};
  const char* field = "hoodieCommitMetadata";
  if (instant.action == Action::kClean) field = "hoodieCleanMetadata";
  if (instant.action == Action::kReplaceCommit) field = "hoodieReplaceCommitMetadata";
  if (const RecordVisitor use = visit(instant)) use(Member(entry, field));
}

Status ScanLogBlock(const Context& context,
                    const std::shared_ptr<arrow::io::RandomAccessFile>& file, const LogBlock& block,
                    const ArchiveVisitor& visit) {
  ARROW_ASSIGN_OR_RAISE(const std::string schema_text, ReadSchemaText(*file, block));
  ARROW_ASSIGN_OR_RAISE(const auto schema, avro::ParseSchema(schema_text));
  // A first pass, since entries take effect as they are read.
  ARROW_RETURN_NOT_OK(CheckedContent(file, block).Finish());
  const int64_t end = block.content_offset + block.content_size;
  for (int64_t at = block.content_offset + 8; at + 4 <= end;) {
    ARROW_ASSIGN_OR_RAISE(const auto length, file->ReadAt(at, 4));
    const int64_t size = LoadBigEndian<uint32_t>(length->data());
    if (size > end - at - 4) return Corrupt("a block is cut short");
    Reservation parsed(*context.budget);
    ARROW_RETURN_NOT_OK(parsed.Resize(10 * size));
    ARROW_ASSIGN_OR_RAISE(const auto bytes, file->ReadAt(at + 4, size));
    ARROW_ASSIGN_OR_RAISE(const json entry, avro::ReadRecord(*schema, std::string_view(*bytes)));
    VisitLogEntry(entry, visit);
    at += 4 + size;
  }
  return Status::OK();
}

Status ScanLogFile(const Context& context, const std::string& path, const ArchiveVisitor& visit) {
  ARROW_ASSIGN_OR_RAISE(const auto file, context.storage->Open(path));
  const auto scan = [&]() -> Status {
    // Hudi removes instants only once they are archived, so a torn block of its loses nothing.
    ARROW_ASSIGN_OR_RAISE(const LogFileIndex index, IndexLogFile(*file));
    if (index.has_own_damage) return Corrupt("a block is damaged; restore the file from a backup");
    for (const LogBlock& block : index.blocks) {
      if (block.type != LogBlockType::kAvro) continue;
      ARROW_RETURN_NOT_OK(ScanLogBlock(context, file, block, visit));
    }
    return Status::OK();
  };
  return At(context.storage->Describe(path), Blame(ErrorKind::kCorrupt, Guarded(scan)));
}

// The paths of the files of version 6, oldest first.
Result<std::vector<std::string>> ArchiveLogs(const Context& context, const TableConfig& config,
                                             const ArchiveSearch& search) {
  const std::string folder = JoinPath(".hoodie", config.archive_folder);
  ARROW_ASSIGN_OR_RAISE(std::vector<FileEntry> files, context.storage->List(folder));
  std::erase_if(files, [&](const FileEntry& file) {
    return !file.name.starts_with(kArchiveLogPrefix) || !MayHoldLater(file, search.since);
  });
  std::ranges::stable_sort(files, {}, [](const FileEntry& file) {
    const auto rest = std::string_view(file.name).substr(kArchiveLogPrefix.size());
    return ParseNumber<int>(rest.substr(0, rest.find('_'))).value_or(0);
  });
  std::vector<std::string> paths;
  paths.reserve(files.size());
  for (const FileEntry& file : files) paths.push_back(JoinPath(folder, file.name));
  return paths;
}

// The paths of the files in the current manifest, oldest first.
Result<std::vector<std::string>> HistoryFiles(const Context& context, const ArchiveSearch& search) {
  ARROW_ASSIGN_OR_RAISE(const HistoryManifest manifest, HistoryManifest::Load(context));
  std::vector<std::string> paths;
  for (const HistoryManifest::File& file : manifest.files) {
    const std::vector<std::string> times = Split(file.name, '_');
    const bool is_named = times.size() == 3;
    if (is_named && !search.began_by.empty() && times[0] > search.began_by) continue;
    const auto entry = std::ranges::find(manifest.folder, file.name, &FileEntry::name);
    if (entry == manifest.folder.end() || MayHoldLater(*entry, search.since) ||
        (is_named && times[1] >= search.since))
      paths.push_back(file.path());
  }
  std::ranges::sort(paths);
  return paths;
}

using HistoryBatchVisitor = std::function<Status(const arrow::RecordBatch&)>;

Result<pq::ParquetFile> OpenHistoryFile(const Context& context, const std::string& path) {
  ARROW_ASSIGN_OR_RAISE(const auto file, context.storage->Open(path));
  return InTableFile(context.storage->Describe(path),
                     pq::ParquetFile::Open(file, context.work, context.remote_fetcher()));
}

Status ReadHistoryRows(const Context& context, const std::string& path,
                       const pq::ParquetFile& parquet, const std::vector<int>& row_groups,
                       const std::shared_ptr<arrow::Schema>& schema,
                       const HistoryBatchVisitor& visit) {
  const std::string description = context.storage->Describe(path);
  ARROW_ASSIGN_OR_RAISE(const auto batches,
                        parquet.Read(row_groups, *schema, context.sizes().chunk));
  while (true) {
    ARROW_ASSIGN_OR_RAISE(auto batch, InTableFile(description, batches->Next()));
    if (batch == nullptr) return Status::OK();
    ARROW_ASSIGN_OR_RAISE(batch,
                          At(description, schema::ConvertStored(*batch, schema, context.pool())));
    ARROW_RETURN_NOT_OK(visit(*batch));
  }
}

// The records take nearly all of a file, so those of a row group are read only if one is wanted.
Status ScanHistoryFile(const Context& context, const std::string& path,
                       const ArchiveVisitor& visit) {
  const auto names = arrow::schema({arrow::field("instantTime", arrow::utf8()),
                                    arrow::field("action", arrow::utf8()),
                                    arrow::field("completionTime", arrow::utf8())});
  const auto records = arrow::schema({arrow::field("metadata", arrow::binary())});
  ARROW_ASSIGN_OR_RAISE(const pq::ParquetFile parquet, OpenHistoryFile(context, path));
  for (const int group : parquet.AllRowGroups()) {
    std::map<int64_t, RecordVisitor> wanted;  // By row.
    int64_t place = 0;
    const auto ask = [&](const arrow::RecordBatch& batch) {
      for (int64_t row = 0; row < batch.num_rows(); ++row, ++place) {
        const auto cell = [&](int column) { return Strings(*batch.column_data(column))[row]; };
        RecordVisitor use =
            visit({std::string(cell(0)), ParseAction(cell(1)), InstantState::kCompleted,
                   std::string(std::max(cell(0), cell(2)))});
        if (use) wanted.emplace(place, std::move(use));
      }
      return Status::OK();
    };
    ARROW_RETURN_NOT_OK(ReadHistoryRows(context, path, parquet, {group}, names, ask));
    if (wanted.empty()) continue;
    place = 0;
    const auto give = [&](const arrow::RecordBatch& batch) {
      const Strings bytes(*batch.column_data(0));
      for (int64_t row = 0; row < batch.num_rows(); ++row) {
        if (const auto use = wanted.find(place++); use != wanted.end())
          ARROW_RETURN_NOT_OK(VisitRecord(context, path, bytes[row], use->second));
      }
      return Status::OK();
    };
    ARROW_RETURN_NOT_OK(ReadHistoryRows(context, path, parquet, {group}, records, give));
  }
  return Status::OK();
}

}  // namespace

Status ReadHistoryFile(const Context& context, const std::string& path,
                       const std::shared_ptr<arrow::Schema>& schema,
                       const std::function<Status(const arrow::RecordBatch&)>& visit) {
  ARROW_ASSIGN_OR_RAISE(const pq::ParquetFile parquet, OpenHistoryFile(context, path));
  return ReadHistoryRows(context, path, parquet, parquet.AllRowGroups(), schema, visit);
}

Status ScanArchive(const Context& context, const TableConfig& config, const std::string& since,
                   const ArchiveVisitor& visit) {
  return SearchArchive(context, config, {.since = since}, visit);
}

Status SearchArchive(const Context& context, const TableConfig& config, const ArchiveSearch& search,
                     const ArchiveVisitor& visit) {
  const bool has_logs = config.version == 6;
  ARROW_ASSIGN_OR_RAISE(std::vector<std::string> paths, has_logs
                                                            ? ArchiveLogs(context, config, search)
                                                            : HistoryFiles(context, search));
  if (search.newest_first) std::ranges::reverse(paths);
  for (const std::string& path : paths) {
    if (search.is_done && search.is_done()) break;
    ARROW_RETURN_NOT_OK((has_logs ? ScanLogFile : ScanHistoryFile)(context, path, visit));
  }
  return Status::OK();
}

Result<std::map<std::string, std::string>> ReadSlowArchivedWrites(const Context& context) {
  std::map<std::string, std::string> slow;
  ARROW_ASSIGN_OR_RAISE(const auto paths, HistoryFiles(context, {}));
  for (const std::string& path : paths) {
    std::map<std::string, std::string> of_file;
    ARROW_RETURN_NOT_OK(ScanHistoryFile(context, path, [&](const Instant& instant) {
      if (instant.writes_data()) of_file[instant.time] = instant.completion_time;
      return nullptr;
    }));
    for (auto write = of_file.begin(); write != of_file.end(); ++write) {
      const auto next = std::next(write);
      if (next == of_file.end() || next->first <= write->second) slow.insert(*write);
    }
  }
  return slow;
}

}  // namespace weir::hudi
