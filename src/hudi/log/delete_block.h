#pragma once

#include <arrow/type_fwd.h>

#include <span>
#include <string>

#include "hudi/log/log_block.h"
#include "hudi/row_versions.h"
#include "memory/byte_buffer.h"

// The records of a delete block: an Avro array of (key, partition path, ordering value).
namespace weir::hudi {

// A delete's decimal ordering value is stored with this scale, whatever its column has.
constexpr int kDeleteDecimalScale = 15;

// Appends one record. Without `ordering` columns the delete is unconditional. None of the row's
// ordering values may be null.
void EncodeDelete(std::string_view key, std::string_view partition,
                  std::span<const arrow::ArraySpan> ordering, int64_t row, ByteBuffer& out);

// What goes before and after `count` records of `bytes` bytes to make a block's content.
struct DeleteFraming {
  std::string front;
  std::string back;
};
DeleteFraming FrameDeletes(int64_t count, size_t bytes, arrow::MemoryPool* pool);

// Streams a block's content as versions without a payload, at most `chunk_rows` at a time. An
// unconditional delete, and one whose value is not of the column's type, has null ordering values.
Result<std::unique_ptr<ChunkStream>> ReadDeleteBlock(
    std::shared_ptr<arrow::io::RandomAccessFile> file, const LogBlock& block,
    const arrow::DataTypeVector& ordering_types, int64_t chunk_rows, arrow::MemoryPool* pool);

}  // namespace weir::hudi
