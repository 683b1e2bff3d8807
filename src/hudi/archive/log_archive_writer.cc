#include <arrow/io/memory.h>

#include <array>
#include <nlohmann/json.hpp>

#include "base/bytes.h"
#include "base/text.h"
#include "codec/avro/container.h"
#include "hudi/archive/archive.h"
#include "hudi/log/data_block.h"

namespace weir::hudi {
namespace {

using nlohmann::json;

// A file grows to this size by being replaced, so that small archivals do not make many files.
constexpr int64_t kArchiveLogBytes = 2 * kMiB;

// Null if the archive does not keep the content of that file.
const char* EntryFieldFor(const Instant& instant) {
  const Action action = instant.action;
  if (action == Action::kClean)
    return instant.completed() ? "hoodieCleanMetadata" : "hoodieCleanerPlan";
  if (action == Action::kRollback) return instant.completed() ? "hoodieRollbackMetadata" : nullptr;
  if (instant.is_compaction()) return "hoodieCompactionPlan";
  if (action != Action::kReplaceCommit) return "hoodieCommitMetadata";
  if (instant.state == InstantState::kRequested) return "hoodieRequestedReplaceMetadata";
  return instant.completed() ? "hoodieReplaceCommitMetadata" : "HoodieInflightReplaceMetadata";
}

// Empty for a pending file that is gone.
Result<std::optional<json>> MakeEntry(const Context& context, const Instant& instant) {
  constexpr std::array kStates = {"REQUESTED", "INFLIGHT", "COMPLETED"};
  json entry = {{"commitTime", instant.time},
                {"actionType", instant.action},
                {"actionState", kStates.at(static_cast<size_t>(instant.state))},
                {"stateTransitionTime", std::max(instant.time, instant.completion_time)},
                {"version", 1}};
  const Status status = VisitRecordFile(context, InstantPath(instant, 6), [&](const json& record) {
    const char* field = EntryFieldFor(instant);
    if (field == nullptr || record.is_null()) return;
    entry[field] = record;
    if (!record.contains("version")) entry[field]["version"] = 1;
  });
  if (Is(ErrorKind::kNotFound, status) && !instant.completed()) return std::nullopt;
  ARROW_RETURN_NOT_OK(status);
  return std::optional<json>(std::in_place, std::move(entry));
}

class LogArchiveWriter {
 public:
  LogArchiveWriter(const Context& context, const TableConfig& config)
      : context_(context),
        folder_(JoinPath(".hoodie", config.archive_folder)),
        records_(context.pool()) {}

  Status Write(std::span<const Instant> instants) {
    ARROW_ASSIGN_OR_RAISE(const avro::SchemaPtr schema, avro::ParseSchema(schema_text_));
    for (const Instant& instant : instants) {
      for (const Instant& file : {instant.Requested(), instant.Inflight(), instant}) {
        ARROW_ASSIGN_OR_RAISE(const std::optional<json> entry, MakeEntry(context_, file));
        if (entry) ARROW_RETURN_NOT_OK(At(InstantPath(file, 6), Add(*schema, *entry)));
      }
      if (std::ssize(records_.view()) >= kArchiveLogBytes) ARROW_RETURN_NOT_OK(Flush());
    }
    return Flush();
  }

 private:
  Status Add(const avro::Schema& schema, const json& entry) {
    ByteBuffer record(context_.pool());
    ARROW_RETURN_NOT_OK(avro::WriteRecord(schema, entry, record));
    std::string length;
    AppendBigEndian(static_cast<int32_t>(record.view().size()), length);
    records_.Append(length);
    records_.Append(record.view());
    ++count_;
    return Status::OK();
  }

  // The path to write, and what must come first in it.
  Result<std::pair<std::string, std::string>> ChooseFile() const {
    ARROW_ASSIGN_OR_RAISE(const auto entries, context_.storage->List(folder_));
    const FileEntry* last = nullptr;
    int last_number = 0;
    for (const FileEntry& file : entries) {
      if (!file.name.starts_with(kArchiveLogPrefix)) continue;
      const std::string rest = file.name.substr(kArchiveLogPrefix.size());
      const int number = ParseNumber<int>(rest.substr(0, rest.find('_'))).value_or(0);
      if (number > last_number) std::tie(last, last_number) = std::pair(&file, number);
    }
    if (last == nullptr || last->size >= kArchiveLogBytes) {
      return std::pair(JoinPath(folder_, Concat(kArchiveLogPrefix, last_number + 1, "_1-0-1")),
                       std::string());
    }
    const std::string path = JoinPath(folder_, last->name);
    ARROW_ASSIGN_OR_RAISE(std::string content, ReadWholeFile(*context_.storage, path));
    return std::pair(path, std::move(content));
  }

  Status Flush() {
    if (count_ == 0) return Status::OK();
    ARROW_ASSIGN_OR_RAISE(const auto file, ChooseFile());
    ARROW_ASSIGN_OR_RAISE(const auto out,
                          arrow::io::BufferOutputStream::Create(0, context_.pool()));
    ARROW_RETURN_NOT_OK(out->Write(file.second));
    const std::string front = LogRecordEncoder::Front(std::exchange(count_, 0));
    ARROW_RETURN_NOT_OK(WriteLogBlock(*out, LogBlockType::kAvro,
                                      {{LogHeaderKey::kSchema, schema_text_}},
                                      std::array{std::string_view(front), records_.view()}));
    records_.Clear();
    ARROW_ASSIGN_OR_RAISE(const auto content, out->Finish());
    return context_.storage->Put(file.first, std::string_view(*content));
  }

  const Context& context_;
  std::string folder_;
  std::string schema_text_ = SchemaOfRecord(RecordType::kArchiveEntry);
  ByteBuffer records_;
  int64_t count_ = 0;
};

}  // namespace

Status WriteToLogArchive(const HeldLock& lock, const Context& context, const TableConfig& config,
                         std::span<const Instant> instants) {
  ARROW_RETURN_NOT_OK(lock.CheckHeld());
  return LogArchiveWriter(context, config).Write(instants);
}

}  // namespace weir::hudi
