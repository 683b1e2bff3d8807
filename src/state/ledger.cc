#include "state/ledger.h"

#include <arrow/io/interfaces.h>
#include <arrow/io/memory.h>
#include <arrow/ipc/dictionary.h>
#include <arrow/ipc/reader.h>
#include <arrow/ipc/writer.h>
#include <arrow/record_batch.h>

#include <format>

#include "base/hash.h"
#include "base/text.h"
#include "hudi/version_merger.h"

namespace weir::state {
namespace {

// Before each block, which is one message of Arrow's IPC format. Little-endian.
struct BlockHead {
  int64_t bytes;
  uint64_t checksum;
};

// A merge holds one of each run.
constexpr int64_t kLedgerBlockBytes = 256 * kKiB;

class LedgerRunReader : public ChunkStream {
 public:
  LedgerRunReader(const Context& context, LedgerRun run, std::shared_ptr<arrow::Schema> schema)
      : context_(context),
        run_(std::move(run)),
        path_(JoinPath(kLedgerFolder, run_.name)),
        schema_(std::move(schema)) {}

  Result<std::optional<Chunk>> Next() override {
    ARROW_ASSIGN_OR_RAISE(const std::shared_ptr<arrow::Buffer> block, NextBlock());
    if (block == nullptr) return std::nullopt;
    arrow::io::BufferReader message(block);
    const arrow::ipc::DictionaryMemo none;
    ARROW_ASSIGN_OR_RAISE(const auto batch,
                          arrow::ipc::ReadRecordBatch(
                              schema_, &none, arrow::ipc::IpcReadOptions::Defaults(), &message));
    return batch->column_data();
  }

  // Null after the last.
  Result<std::shared_ptr<arrow::Buffer>> NextBlock() {
    if (at_ == run_.bytes) return nullptr;
    if (file_ == nullptr) {
      const Status opened = context_.storage->Open(path_).Value(&file_);
      ARROW_RETURN_NOT_OK(Is(ErrorKind::kNotFound, opened) ? Lost("missing") : opened);
    }
    BlockHead head{};
    ARROW_ASSIGN_OR_RAISE(const int64_t size, file_->GetSize());
    if (size != run_.bytes) return Lost("cut short");
    ARROW_RETURN_NOT_OK(file_->ReadAt(at_, sizeof head, &head));
    at_ += sizeof head;
    if (head.bytes <= 0 || head.bytes > run_.bytes - at_) return Lost("damaged");
    ARROW_ASSIGN_OR_RAISE(std::shared_ptr<arrow::Buffer> block,
                          arrow::AllocateBuffer(head.bytes, context_.pool()));
    ARROW_RETURN_NOT_OK(file_->ReadAt(at_, head.bytes, block->mutable_data()));
    if (Hash64(std::string_view(*block)) != head.checksum) return Lost("damaged");
    at_ += head.bytes;
    return block;
  }

 private:
  Status Lost(std::string_view how) const {
    return Corrupt(context_.storage->Describe(path_), ", which holds what ingest remembers, is ",
                   how, "; put it back from a copy, or ingest into a new table");
  }

  const Context& context_;
  LedgerRun run_;
  std::string path_;
  std::shared_ptr<arrow::Schema> schema_;
  std::shared_ptr<arrow::io::RandomAccessFile> file_;
  int64_t at_ = 0;
};

}  // namespace

Status LedgerRun::Verify(const Context& context) const {
  for (LedgerRunReader reader(context, *this, nullptr);;) {
    ARROW_ASSIGN_OR_RAISE(const auto block, reader.NextBlock());
    if (block == nullptr) return Status::OK();
  }
}

std::optional<int64_t> GenerationOfLedgerFile(std::string_view name) {
  return ParseNumber<int64_t>(name.substr(0, name.find('-')));
}

Ledger::Ledger(const Context& context, const arrow::DataTypeVector& ordering,
               const arrow::DataTypeVector& payload)
    : context_(context), rule_(ordering.size()) {
  arrow::FieldVector fields = {arrow::field("", arrow::utf8()), arrow::field("", arrow::uint8())};
  for (const auto* types : {&ordering, &payload}) {
    for (const auto& type : *types) fields.push_back(arrow::field("", type));
  }
  schema_ = arrow::schema(fields);
}

std::unique_ptr<ChunkStream> Ledger::ReadRun(const LedgerRun& run) const {
  return std::make_unique<LedgerRunReader>(context_, run, schema_);
}

std::unique_ptr<ChunkStream> Ledger::Merged(std::unique_ptr<ChunkStream> earlier,
                                            std::unique_ptr<ChunkStream> later) const {
  auto merger = std::make_unique<hudi::VersionMerger>(*earlier, *later, rule_,
                                                      hudi::VersionMerger::Output::kVersions,
                                                      *context_.executor, context_.pool());
  return MakeStream([earlier = std::move(earlier), later = std::move(later),
                     merger = std::move(merger)] { return merger->Next(); });
}

std::unique_ptr<ChunkStream> Ledger::Read(const LedgerRuns& runs) const {
  if (runs.empty()) return std::make_unique<EmptyStream>();
  // The small ones first, so that most rows pass through one merge.
  std::unique_ptr<ChunkStream> all = ReadRun(runs.back());
  for (size_t i = runs.size() - 1; i-- > 0;) all = Merged(ReadRun(runs[i]), std::move(all));
  return all;
}

Status Ledger::WriteBlock(const Chunk& versions, arrow::io::OutputStream& file) const {
  auto options = arrow::ipc::IpcWriteOptions::Defaults();
  options.memory_pool = context_.pool();
  const auto batch = arrow::RecordBatch::Make(schema_, RowCount(versions), versions);
  const int64_t blocks = (BufferBytes(versions) / kLedgerBlockBytes) + 1;
  const int64_t rows = arrow::bit_util::CeilDiv(batch->num_rows(), blocks);
  for (int64_t row = 0; row < batch->num_rows(); row += rows) {
    ARROW_ASSIGN_OR_RAISE(const auto block,
                          arrow::ipc::SerializeRecordBatch(*batch->Slice(row, rows), options));
    const BlockHead head{block->size(), Hash64(std::string_view(*block))};
    ARROW_RETURN_NOT_OK(file.Write(&head, sizeof head));
    ARROW_RETURN_NOT_OK(file.Write(block));
  }
  return Status::OK();
}

Result<LedgerRuns> Ledger::Add(LedgerRuns runs, Addition addition) const {
  LedgerRun added{
      .name = std::format("{:012}-{:016x}.run", addition.generation, context_.random->NextBits()),
      .needed_until = addition.needed_until};
  std::unique_ptr<ChunkStream> versions = std::move(addition.versions);
  for (int64_t rows = addition.rows; !runs.empty() && runs.back().rows <= 2 * rows;
       runs.pop_back()) {
    rows += runs.back().rows;
    added.needed_until = std::max(added.needed_until, runs.back().needed_until);
    versions = Merged(ReadRun(runs.back()), std::move(versions));
  }
  ARROW_ASSIGN_OR_RAISE(const auto file,
                        context_.storage->Create(JoinPath(kLedgerFolder, added.name)));
  ARROW_RETURN_NOT_OK(ForEachChunk(*versions, [&](const Chunk& chunk) {
    Picks picks(context_.pool());
    for (int64_t row = 0; row < RowCount(chunk); ++row) {
      if (addition.keeps(chunk, row)) picks.Add(0, row);
    }
    added.rows += picks.rows();
    if (picks.rows() == 0) return Status::OK();
    ARROW_ASSIGN_OR_RAISE(const Chunk kept,
                          Gather(std::array{&chunk}, picks, *context_.executor, context_.pool()));
    return WriteBlock(kept, *file);
  }));
  ARROW_ASSIGN_OR_RAISE(added.bytes, file->Tell());
  ARROW_RETURN_NOT_OK(file->Close());
  if (added.rows > 0) runs.push_back(std::move(added));
  return runs;
}

}  // namespace weir::state
