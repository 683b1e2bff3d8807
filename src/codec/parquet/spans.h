#pragma once

#include <parquet/type_fwd.h>

#include <optional>
#include <string>
#include <vector>

#include "storage/positional_file.h"

// Reading part of a row group, by its page index. Arrow decodes a column chunk only from its start,
// so it is shown a file in which the chunk has just its dictionary and the pages in question.
namespace weir::pq {

struct RowSpan {
  int row_group = 0;
  int64_t first = 0;  // In the row group.
  int64_t rows = 0;
};

// Rows, and the least and greatest value that a text column may have in them.
struct BoundedSpan {
  RowSpan span;
  std::optional<std::pair<std::string, std::string>> bounds;
};

// What is left of a column chunk.
struct ChunkCut {
  arrow::io::ReadRange whole;
  arrow::io::ReadRange dictionary;  // It may be empty.
  arrow::io::ReadRange pages;
  int64_t rows_before = 0;  // In the first page, before the span.
};

// Both give nothing if a page index is missing or implausible, and throw what fails.
std::vector<BoundedSpan> BoundsOfPages(arrow::io::RandomAccessFile& file,
                                       const std::shared_ptr<parquet::FileMetaData>& metadata,
                                       int row_group, int leaf);
std::vector<ChunkCut> CutChunks(arrow::io::RandomAccessFile& file,
                                const std::shared_ptr<parquet::FileMetaData>& metadata,
                                const RowSpan& span, const std::vector<int>& leaves);

// A file whose chunks are cut. Each starts where it did, and a read that passes its new end is
// short.
class CutFile : public PositionalFile {
 public:
  CutFile(std::shared_ptr<RandomAccessFile> file, int64_t size)
      : PositionalFile(size), file_(std::move(file)) {}

  // Replaces the cuts. No read may run at the same time.
  void Cut(std::vector<ChunkCut> cuts) { cuts_ = std::move(cuts); }

 private:
  Result<BufferPtr> ReadRange(int64_t at, int64_t size) override;

  std::shared_ptr<RandomAccessFile> file_;
  std::vector<ChunkCut> cuts_;
};

}  // namespace weir::pq
