// The input is a log file.

#include <arrow/io/memory.h>
#include <arrow/record_batch.h>

#include "deletes.h"
#include "hudi/log/data_block.h"

namespace weir {
namespace {

Status DrainRecords(const std::shared_ptr<arrow::io::RandomAccessFile>& file,
                    const hudi::LogBlock& block) {
  constexpr int64_t kBatchBytes = 300;
  static MemoryBudget budget;
  ARROW_ASSIGN_OR_RAISE(const auto names, hudi::ColumnsOfBlock(*file, block));
  arrow::FieldVector wanted;
  for (const std::string& name : names) {
    if (name != schema::kFileNameColumn) wanted.push_back(arrow::field(name, arrow::null()));
  }
  ARROW_ASSIGN_OR_RAISE(
      const auto records,
      hudi::ReadDataBlock({.budget = &budget}, file, block, arrow::Schema(wanted), kBatchBytes));
  while (true) {
    ARROW_ASSIGN_OR_RAISE(const auto batch, records->Next());
    if (batch == nullptr) return Status::OK();
    fuzz::Require(batch->num_rows() > 0, "a batch is empty");
    fuzz::RequireOk(batch->ValidateFull());
  }
}

}  // namespace
}  // namespace weir

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace weir;
  const auto file = std::make_shared<arrow::io::BufferReader>(arrow::Buffer::Wrap(data, size));
  const auto index = hudi::IndexLogFile(*file);
  fuzz::RequireOk(index.status());
  for (const hudi::LogBlock& block : index->blocks) {
    fuzz::Require(std::cmp_less(block.content_offset + block.content_size, size) &&
                      block.schema_offset + block.schema_size <= block.content_offset,
                  "a block's parts are out of place");
    if (block.type == hudi::LogBlockType::kAvro)
      fuzz::RequireOkOrRefused(DrainRecords(file, block));
    if (block.type == hudi::LogBlockType::kDelete) {
      fuzz::RequireOkOrRefused(fuzz::DrainDeletes(file, block, {arrow::int64()}));
    }
  }
  return 0;
}
