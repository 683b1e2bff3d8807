#pragma once

#include "codec/parquet/reader.h"
#include "input/input_file.h"
#include "input/pandas_notes.h"
#include "input/row_source.h"

namespace weir::input {

// An Avro object container file of records. One of its blocks is held whole.
Result<std::shared_ptr<arrow::RecordBatchReader>> ReadAvroFile(InputFile& file,
                                                               const Workspace& work);

// An Arrow IPC file or stream. A stream that lacks its end marker counts as cut short.
Result<std::shared_ptr<arrow::RecordBatchReader>> ReadArrowIpc(InputFile& file,
                                                               arrow::MemoryPool* pool);
Result<std::shared_ptr<arrow::RecordBatchReader>> ReadArrowStream(
    std::shared_ptr<arrow::io::InputStream> bytes, arrow::MemoryPool* pool);

// Cuts a Parquet file into splits of whole row groups. Their batches have what pandas has noted in
// the footer as their metadata, and an index that is only there as a column.
class ParquetSplitter {
 public:
  ParquetSplitter(pq::ParquetFile file, std::string name, const InputExpectation& expected);

  bool done() const;
  double share_done() const;
  Result<InputSplit> Next(int64_t run_bytes, arrow::MemoryPool* pool);

 private:
  pq::ParquetFile file_;
  std::string name_;
  std::shared_ptr<arrow::Schema> wanted_;
  std::shared_ptr<arrow::KeyValueMetadata> pandas_;
  std::optional<PandasNotes::Range> index_;
  int next_row_group_ = 0;
  int64_t next_row_ = 0;
};

}  // namespace weir::input
