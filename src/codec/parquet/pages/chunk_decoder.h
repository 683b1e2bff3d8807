#pragma once

#include <memory>

#include "codec/parquet/pages/hybrid.h"
#include "codec/parquet/pages/page_source.h"
#include "codec/parquet/pages/value_readers.h"

namespace weir::pq {

// Decodes the usual kind of Parquet column chunk, several times as fast as Arrow: one that is not
// nested, and has pages of version 1 with plain values or a dictionary.
class ChunkDecoder {
 public:
  ChunkDecoder(std::unique_ptr<PageSource> pages, std::unique_ptr<ValueReader> values,
               std::shared_ptr<arrow::DataType> type, bool is_nullable, arrow::MemoryPool* pool)
      : pages_(std::move(pages)),
        values_(std::move(values)),
        type_(std::move(type)),
        is_nullable_(is_nullable),
        pool_(pool) {}

  // The next rows, which it must have. It fails with UnusualPage for any other kind of page. After
  // a failure it is of no use.
  Result<ColumnPtr> Read(int64_t rows);

 private:
  void StartPage();
  void ReadValues(size_t count);

  std::unique_ptr<PageSource> pages_;
  std::unique_ptr<ValueReader> values_;
  std::shared_ptr<arrow::DataType> type_;
  bool is_nullable_;
  arrow::MemoryPool* pool_;
  bool has_dictionary_ = false;
  // Of the current page.
  int64_t slots_left_ = 0;
  HybridDecoder definitions_;
  std::optional<HybridDecoder> indices_;
  std::string_view plain_;
};

}  // namespace weir::pq
