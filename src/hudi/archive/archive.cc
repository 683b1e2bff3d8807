#include "hudi/archive/archive.h"

#include <arrow/io/interfaces.h>
#include <arrow/record_batch.h>

#include <nlohmann/json.hpp>

#include "base/bytes.h"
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

// The paths of the files in the current manifest.
Result<std::vector<std::string>> HistoryFiles(const Context& context, const std::string& since) {
  ARROW_ASSIGN_OR_RAISE(const HistoryManifest manifest, HistoryManifest::Load(context));
  std::vector<std::string> paths;
  for (const HistoryManifest::File& file : manifest.files) {
    const auto entry = std::ranges::find(manifest.folder, file.name, &FileEntry::name);
    if (entry == manifest.folder.end() || MayHoldLater(*entry, since)) paths.push_back(file.path());
  }
  return paths;
}

// Calls `visit` with each instant and, if they are asked for, its record's bytes.
template <typename Visit>
Status ScanHistoryFile(const Context& context, const std::string& path, bool with_records,
                       const Visit& visit) {
  arrow::FieldVector fields;
  for (const char* name : {"instantTime", "action", "completionTime"}) {
    fields.push_back(arrow::field(name, arrow::utf8()));
  }
  if (with_records) fields.push_back(arrow::field("metadata", arrow::binary()));
  return ReadHistoryFile(
      context, path, arrow::schema(fields), [&](const arrow::RecordBatch& batch) {
        for (int64_t row = 0; row < batch.num_rows(); ++row) {
          const auto cell = [&](int column) { return Strings(*batch.column_data(column))[row]; };
          const Instant instant{std::string(cell(0)), ParseAction(cell(1)),
                                InstantState::kCompleted, std::string(std::max(cell(0), cell(2)))};
          ARROW_RETURN_NOT_OK(visit(instant, with_records ? cell(3) : ""));
        }
        return Status::OK();
      });
}

}  // namespace

Status ReadHistoryFile(const Context& context, const std::string& path,
                       const std::shared_ptr<arrow::Schema>& schema,
                       const std::function<Status(const arrow::RecordBatch&)>& visit) {
  const std::string description = context.storage->Describe(path);
  ARROW_ASSIGN_OR_RAISE(const auto file, context.storage->Open(path));
  ARROW_ASSIGN_OR_RAISE(const pq::ParquetFile parquet,
                        InTableFile(description, pq::ParquetFile::Open(file, context.work,
                                                                       context.remote_fetcher())));
  ARROW_ASSIGN_OR_RAISE(const auto batches,
                        parquet.Read(parquet.AllRowGroups(), *schema, context.sizes().chunk));
  while (true) {
    ARROW_ASSIGN_OR_RAISE(auto batch, InTableFile(description, batches->Next()));
    if (batch == nullptr) return Status::OK();
    ARROW_ASSIGN_OR_RAISE(batch,
                          At(description, schema::ConvertStored(*batch, schema, context.pool())));
    ARROW_RETURN_NOT_OK(visit(*batch));
  }
}

Status ScanArchive(const Context& context, const TableConfig& config, const std::string& since,
                   const ArchiveVisitor& visit) {
  if (config.version == 6) {
    const std::string folder = JoinPath(".hoodie", config.archive_folder);
    ARROW_ASSIGN_OR_RAISE(const auto entries, context.storage->List(folder));
    for (const FileEntry& file : entries) {
      if (!file.name.starts_with(kArchiveLogPrefix) || !MayHoldLater(file, since)) continue;
      ARROW_RETURN_NOT_OK(ScanLogFile(context, JoinPath(folder, file.name), visit));
    }
    return Status::OK();
  }
  ARROW_ASSIGN_OR_RAISE(const auto paths, HistoryFiles(context, since));
  for (const std::string& path : paths) {
    ARROW_RETURN_NOT_OK(ScanHistoryFile(
        context, path, /*with_records=*/true, [&](const Instant& instant, std::string_view bytes) {
          const RecordVisitor use = visit(instant);
          return use ? VisitRecord(context, path, bytes, use) : Status::OK();
        }));
  }
  return Status::OK();
}

Result<std::map<std::string, std::string>> ReadSlowArchivedWrites(const Context& context) {
  std::map<std::string, std::string> slow;
  ARROW_ASSIGN_OR_RAISE(const auto paths, HistoryFiles(context, kEarliestTime));
  for (const std::string& path : paths) {
    std::map<std::string, std::string> of_file;
    ARROW_RETURN_NOT_OK(ScanHistoryFile(context, path, /*with_records=*/false,
                                        [&](const Instant& instant, std::string_view) {
                                          if (instant.writes_data())
                                            of_file[instant.time] = instant.completion_time;
                                          return Status::OK();
                                        }));
    for (auto write = of_file.begin(); write != of_file.end(); ++write) {
      const auto next = std::next(write);
      if (next == of_file.end() || next->first <= write->second) slow.insert(*write);
    }
  }
  return slow;
}

}  // namespace weir::hudi
