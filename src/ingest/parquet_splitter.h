#pragma once

#include "format/parquet_reader.h"
#include "write/pandas_notes.h"
#include "write/row_source.h"

namespace weir {

// Cuts a Parquet file into splits of whole row groups. Their batches have what pandas has noted in
// the footer as their metadata, and an index that is only there as a column.
class ParquetSplitter {
 public:
  ParquetSplitter(ParquetFile file, std::string name, const InputExpectation& expected);

  bool done() const;
  double share_done() const;
  Result<InputSplit> Next(int64_t run_bytes, arrow::MemoryPool* pool);

 private:
  ParquetFile file_;
  std::string name_;
  std::shared_ptr<arrow::Schema> wanted_;
  std::shared_ptr<arrow::KeyValueMetadata> pandas_;
  std::optional<PandasNotes::Range> index_;
  int next_row_group_ = 0;
  int64_t next_row_ = 0;
};

}  // namespace weir
