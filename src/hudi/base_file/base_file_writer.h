#pragma once

#include <memory>
#include <string>

#include "codec/parquet/memory.h"
#include "codec/parquet/writer.h"
#include "config/context.h"
#include "config/options.h"
#include "hudi/base_file/key_footer.h"
#include "hudi/base_file/key_hashes.h"
#include "schema/table_schema.h"

namespace weir::hudi {

// Where a data column comes from, in rows of another schema.
struct ColumnSource {
  std::shared_ptr<arrow::Field> field;  // Null for a new column, which is null in every row.
  std::function<Result<ColumnPtr>(const ColumnPtr&)> convert;  // Null if the type is the same.
  bool keeps_leaves = true;  // At most names change, so the column's pages need not.
};

// What a BaseFileWriter is to make.
struct BaseFileShape {
  std::string partition;
  std::string name;           // For a log block, that of its file group.
  bool is_log_block = false;  // It then has no Bloom filter.
  int64_t max_rows = 0;       // It only sizes what helps to find keys.
  bool sorted_by_key = true;
  std::vector<std::string> ordering;  // The table's.
  // For Copy, and must outlive the writer. If empty, each column comes from the one of its name.
  std::span<const ColumnSource> sources;
};

// Writes one base file, or the content of a Parquet log block, holding at most one encoded row
// group. The context and the schema must outlive it. If it is not finished, what it leaves is not a
// valid file.
class BaseFileWriter {
 public:
  // `make` is called once a row group is ready.
  BaseFileWriter(const Context& context, const schema::TableSchema& schema, const Tuning& tuning,
                 BaseFileShape shape, FileMaker make);
  ~BaseFileWriter();
  BaseFileWriter(const BaseFileWriter&) = delete;
  BaseFileWriter& operator=(const BaseFileWriter&) = delete;

  // About the most memory that one holds.
  static int64_t NeededBytes(const schema::TableSchema& schema, const WorkSizes& sizes);
  // The part of that which no smaller row group would spare.
  static int64_t BytesForColumns(const schema::TableSchema& schema);

  // The columns are the commit time, sequence number and record key, then the data columns.
  Status Write(std::span<const ColumnPtr> columns);

  // As Write, for rows of a file that has checksums, and `twin` as in its KeyFooter. What pages it
  // can take over are not decoded. The span may be part of a row group only if the file
  // HasOneLeafEach. All calls must be for the same file. It may hold `spare_bytes` beyond
  // NeededBytes, to keep a large row group whole.
  Status Copy(const pq::ParquetFile& file, const std::string& twin, pq::RowSpan span,
              int64_t spare_bytes = 0);

  // Whether the file, with `bytes_to_come` more, would be about as large as it should get. This
  // goes by encoded bytes, never by what earlier rows took.
  Result<bool> IsFull(int64_t bytes_to_come = 0);

  // It leaves the file whole, and open.
  Status Finish();

  int64_t rows() const { return rows_; }

 private:
  // The first keys, if there are any, decide whether the file gets hashes.
  Status Start(const arrow::ArrayData* first_keys);
  Status StartRowGroup();
  void NoteKeys(const arrow::ArrayData& keys, const arrow::ArrayData* ordering);
  Status CopyPiece(const pq::ParquetFile& file, const pq::RowSpan& span);
  Status CopyColumn(const pq::ParquetFile& file, const pq::RowSpan& span, int column);
  ColumnSource SourceOf(int column) const;
  Status Decode(const pq::ParquetFile& file, const pq::RowSpan& span,
                const std::vector<int>& columns,
                const std::function<Status(const Chunk&)>& use) const;
  // The text of a meta column that is the same in all rows. Null for any other column.
  const std::string* ConstantOf(int column) const;
  Status WriteConstant(int column, std::string_view text, int64_t rows);
  Status CloseRowGroup();

  const Context& context_;
  const schema::TableSchema& schema_;
  Tuning tuning_;
  BaseFileShape shape_;
  FileMaker make_;
  pq::WriterMemory memory_;
  KeyFooterBuilder key_footer_;
  std::optional<KeyHashWriter> key_hashes_;
  int ordering_column_ = -1;  // In the file, if the table has just one and that is top-level.
  std::unique_ptr<pq::ParquetWriter> file_;
  std::vector<int> twins_;  // The data columns that have had the key in every row so far.
  // By column: its first leaf in the file that is copied, if its pages can be taken over.
  std::vector<std::optional<int>> copied_leaves_;
  int64_t rows_ = 0;
  int64_t buffered_rows_ = 0;
};

}  // namespace weir::hudi
