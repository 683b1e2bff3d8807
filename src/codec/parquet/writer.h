#pragma once

#include <arrow/io/type_fwd.h>
#include <arrow/type_fwd.h>
#include <parquet/type_fwd.h>

#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "base/executor.h"
#include "codec/parquet/memory.h"
#include "codec/parquet/pages/chunk_encoder.h"
#include "codec/parquet/reader.h"
#include "storage/output_file.h"

namespace parquet {
class FileMetaDataBuilder;
class PageIndexBuilder;
}  // namespace parquet

namespace weir::pq {

// Writes a Parquet file with the types that a table can have. The pages are ours, and the schema,
// page index and footer are Arrow's. If it is not finished, what it leaves is not a valid file.
class ParquetWriter {
 public:
  // `encodings` has one for each top-level column. The file is made once a row group is ready.
  static Result<std::unique_ptr<ParquetWriter>> Open(std::shared_ptr<arrow::Schema> schema,
                                                     const std::vector<ChunkEncoding>& encodings,
                                                     bool has_page_index, FileMaker make,
                                                     arrow::MemoryPool* pool);
  ~ParquetWriter();

  bool has_row_group() const { return !chunks_.empty(); }
  Status StartRowGroup();
  // Appends to the row group. Different columns may be written from different threads at once.
  Status Write(int column, const arrow::ArrayData& values);
  // As Write, for rows of a file whose leaves from `first_leaf` on are laid out as the column's. It
  // takes over what pages it can without decoding them, and leaves the other rows to `decode`,
  // which must write them. Only a column of one leaf may be given part of a row group. A dictionary
  // is taken only if the column `is_empty`.
  Status Copy(int column, const ParquetFile& file, int first_leaf, const RowSpan& span,
              bool is_empty, const std::function<Status(const RowSpan&)>& decode);
  // Each column must have been given `rows`, of which there is at least one.
  Status CloseRowGroup(int64_t rows, Executor& executor);

  // Between two row groups: bytes that no reader of Parquet looks at.
  Status WriteAside(std::string_view bytes) { return sink_->Write(bytes); }

  // About what the open row group will take, and exactly what those before it have.
  int64_t BufferedBytes() const;
  int64_t WrittenBytes() const;

  // No row group may be open. It leaves the file whole, and open. `footer` may be null, and gets
  // the checksums. Our readers leave the value of `gap_key` unread until they are asked for it.
  Status Finish(std::shared_ptr<arrow::KeyValueMetadata> footer, const std::string& gap_key = "");

 private:
  ParquetWriter();

  std::shared_ptr<arrow::Schema> schema_;
  arrow::MemoryPool* pool_ = nullptr;
  std::shared_ptr<arrow::io::OutputStream> sink_;
  std::shared_ptr<parquet::SchemaDescriptor> leaves_;
  std::vector<int> first_leaves_;         // By column.
  std::vector<ChunkEncoding> encodings_;  // By leaf.
  std::unique_ptr<parquet::FileMetaDataBuilder> metadata_;
  std::unique_ptr<parquet::PageIndexBuilder> page_index_;  // It may be null.
  std::vector<std::unique_ptr<ChunkEncoder>> chunks_;      // Of the open row group.
};

// The first leaf of the file's column, if that is just as a writer would make it for `field`.
std::optional<int> FindLeavesOf(const ParquetFile& file,
                                const std::shared_ptr<arrow::Field>& field);

// Whether each column has one leaf. Otherwise only whole row groups can be read.
bool HasOneLeafEach(const ParquetFile& file);

// Takes a top-level column apart, and calls `visit` for each of its leaves in Parquet's order.
Status ForEachLeaf(const arrow::ArrayData& column, const arrow::Field& field,
                   arrow::MemoryPool* pool, const std::function<void(const LeafSlots&)>& visit);

}  // namespace weir::pq
