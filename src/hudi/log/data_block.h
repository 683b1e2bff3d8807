#pragma once

#include <arrow/type_fwd.h>

#include <span>

#include "codec/avro/plan.h"
#include "config/context.h"
#include "hudi/log/log_block.h"
#include "memory/byte_buffer.h"
#include "schema/table_schema.h"

// The records of log blocks that hold rows.
namespace weir::hudi {

// Streams those columns of an Avro block that `wanted` names, as they were written.
Result<std::shared_ptr<arrow::RecordBatchReader>> ReadDataBlock(
    const Context& context, const std::shared_ptr<arrow::io::RandomAccessFile>& file,
    const LogBlock& block, const arrow::Schema& wanted, int64_t batch_bytes);

// The columns that the block was written with.
Result<std::vector<std::string>> ColumnsOfBlock(arrow::io::RandomAccessFile& file,
                                                const LogBlock& block);

// Encodes rows as the records of an Avro block.
class LogRecordEncoder {
 public:
  static Result<LogRecordEncoder> Make(const schema::TableSchema& schema,
                                       std::string_view partition, std::string_view file_id,
                                       arrow::MemoryPool* pool);

  // The columns are as for BaseFileWriter::Write.
  void Encode(std::span<const arrow::ArraySpan> columns, int64_t row, ByteBuffer& out) const;

  // What goes before `count` records to make a block's content.
  static std::string Front(int64_t count);

 private:
  avro::Step record_;
  std::string place_;  // The last two meta columns, encoded, which all records share.
};

}  // namespace weir::hudi
