#pragma once

#include <arrow/io/type_fwd.h>
#include <arrow/type_fwd.h>
#include <arrow/util/type_fwd.h>
#include <parquet/type_fwd.h>

#include <memory>
#include <span>

#include "base/errors.h"
#include "codec/parquet/pages/stored_pages.h"

namespace parquet {
class ColumnChunkMetaDataBuilder;
class ColumnIndexBuilder;
class OffsetIndexBuilder;
}  // namespace parquet

namespace weir::pq {

// What whole rows have in one leaf column. A slot is a value, a null or an empty list.
struct LeafSlots {
  const arrow::ArrayData* values;         // Only those that are there: none is null.
  std::span<const uint32_t> definitions;  // Empty if each slot is a value.
  std::span<const uint32_t> repetitions;  // Empty if each slot is a row.
};

struct ChunkEncoding {
  arrow::Compression::type codec = arrow::Compression::UNCOMPRESSED;
  int64_t page_bytes = 0;
  int64_t dictionary_bytes = 0;  // 0 for no dictionary.
  bool has_bounds = true;
  int least_saving = 20;  // In per cent. Under Snappy, a page that saves less is stored as it is.
};

// Makes one Parquet column chunk of a type that a table can have, in memory. It uses only what
// every reader knows: pages of version 1, with plain values or a dictionary. Like ByteBuffer, it
// reports failure by throwing, and is of no use afterwards.
class ChunkEncoder {
 public:
  struct PageIndex {  // Either may be null.
    parquet::ColumnIndexBuilder* bounds = nullptr;
    parquet::OffsetIndexBuilder* offsets = nullptr;
  };

  // The leaf and the index must outlive it.
  static std::unique_ptr<ChunkEncoder> Make(const parquet::ColumnDescriptor& leaf,
                                            const ChunkEncoding& encoding, PageIndex index,
                                            arrow::MemoryPool* pool);
  virtual ~ChunkEncoder() = default;

  virtual void Add(const LeafSlots& slots) = 0;
  // Pages of the same leaf and codec. With a dictionary, they must be the first that it gets.
  virtual void Add(const StoredPages& stored) = 0;

  // What it would write now, with the unfinished page and the dictionary counted uncompressed.
  virtual int64_t EstimatedBytes() const = 0;
  // Whether it has given up its dictionary because hardly any value came twice.
  virtual bool rarely_repeats() const = 0;

  // Compresses what is left. There must have been a slot.
  virtual void Finish() = 0;
  // Call it after Finish. Returns the chunk's uncompressed size.
  virtual Result<int64_t> WriteTo(arrow::io::OutputStream& sink,
                                  parquet::ColumnChunkMetaDataBuilder& metadata) = 0;
};

}  // namespace weir::pq
