#pragma once

#include <memory>
#include <string>

#include "codec/parquet/memory.h"
#include "codec/parquet/writer.h"
#include "config/context.h"
#include "config/options.h"
#include "hudi/base_file/key_footer.h"
#include "schema/table_schema.h"

namespace weir::hudi {

// Writes one base file, holding at most one encoded row group. The constructor's arguments must
// outlive it. If it is not finished, what it leaves is not a valid file.
class BaseFileWriter {
 public:
  // `max_rows` only sizes the Bloom filter. `make` is called once a row group is ready.
  BaseFileWriter(const Context& context, const schema::TableSchema& schema, const Tuning& tuning,
                 std::string partition, std::string name, FileMaker make, int64_t max_rows,
                 bool sorted_by_key = true);
  ~BaseFileWriter();
  BaseFileWriter(const BaseFileWriter&) = delete;
  BaseFileWriter& operator=(const BaseFileWriter&) = delete;

  // About the most memory that one holds.
  static int64_t NeededBytes(const schema::TableSchema& schema, const WorkSizes& sizes);

  // The columns are the commit time, sequence number and record key, then the data columns.
  Status Write(std::span<const ColumnPtr> columns);

  // Whether the file, with `bytes_to_come` more, would be about as large as it should get. This
  // goes by encoded bytes, never by what earlier rows took.
  Result<bool> IsFull(int64_t bytes_to_come = 0);

  // It leaves the file whole, and open.
  Status Finish();

  int64_t rows() const { return rows_; }

 private:
  // The first keys, if there are any, decide their column's codec.
  Status Start(const arrow::ArrayData* first_keys);
  Status WriteConstant(int column, std::string_view text, int64_t rows);
  Status CloseRowGroup();

  const Context& context_;
  const schema::TableSchema& schema_;
  Tuning tuning_;
  std::string partition_;
  std::string name_;
  FileMaker make_;
  pq::WriterMemory memory_;
  KeyFooterBuilder key_footer_;
  std::unique_ptr<pq::ParquetWriter> file_;
  std::vector<int> twins_;  // The data columns that have had the key in every row so far.
  int64_t rows_ = 0;
  int64_t buffered_rows_ = 0;
};

}  // namespace weir::hudi
