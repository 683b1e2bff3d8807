#pragma once

#include <arrow/io/type_fwd.h>
#include <arrow/type_fwd.h>
#include <parquet/type_fwd.h>

#include <atomic>
#include <memory>
#include <vector>

#include "codec/parquet/checksums.h"
#include "codec/parquet/spans.h"
#include "columns/spark_calendar.h"
#include "memory/workspace.h"

namespace weir::pq {

// An open Parquet file: a base file, a log block or an input. What it reads of one of ours is
// verified. Thread-safe.
class ParquetFile {
 public:
  // With a `fetcher`, readers fetch a row group's columns ahead, in few requests.
  static Result<ParquetFile> Open(std::shared_ptr<arrow::io::RandomAccessFile> file,
                                  std::shared_ptr<Workspace> work, Executor* fetcher = nullptr);

  const parquet::FileMetaData& metadata() const { return *metadata_; }
  const std::shared_ptr<arrow::Schema>& schema() const { return schema_; }
  // Readers apply it to the values, but the statistics are as they were written.
  const SparkCalendar& calendar() const { return calendar_; }
  std::vector<int> AllRowGroups() const;
  RowSpan WholeOf(int row_group) const;
  // The pages of a text column, or none if the file does not tell them.
  Result<std::vector<BoundedSpan>> PagesOf(int row_group, int leaf) const;
  // PagesOf and ReadSpans do this themselves.
  Status VerifyPageIndex() const;

  // Whether it is as Weir wrote it, and so has checksums of all its parts.
  bool has_checksums() const { return checksums_ != nullptr; }
  // The value of the pair that the writer has made the footer's gap, which metadata() has as empty.
  int64_t gap_bytes() const { return has_checksums() ? checksums_->of.gap.bytes : 0; }
  Result<std::string> ReadGap() const;
  // For the bytes that its writer has put between the row groups, and for pages as they are stored.
  arrow::io::RandomAccessFile& file() const { return *file_; }
  const std::shared_ptr<parquet::FileMetaData>& shared_metadata() const { return metadata_; }

  // Streams those top-level columns that `wanted` names too, in batches of about `batch_bytes`.
  // Columns are decoded side by side, a page of each at a time, so a row group is never held whole.
  // The reader may outlive this object.
  Result<std::shared_ptr<arrow::RecordBatchReader>> Read(const std::vector<int>& row_groups,
                                                         const arrow::Schema& wanted,
                                                         int64_t batch_bytes) const;
  // Streams as Read does, but only `spans`, which must be in order. It gives a whole row group,
  // once, where it cannot find its pages: without a page index, or for a column of several leaves.
  Result<std::shared_ptr<arrow::RecordBatchReader>> ReadSpans(std::vector<RowSpan> spans,
                                                              const arrow::Schema& wanted,
                                                              int64_t batch_bytes) const;

 private:
  class Reader;

  // Only files that Weir has written have these.
  struct Checksums {
    FooterChecksums of;
    std::atomic<bool> is_page_index_verified = false;
  };

  // It leaves the metadata null if the file does not end as a Parquet file does.
  Status ReadFooter();
  // All but its gap. `end` is its last bytes.
  Result<std::string> ReadOwnFooter(arrow::io::ReadRange place, std::string_view end);

  std::shared_ptr<Workspace> work_;
  Executor* fetcher_ = nullptr;
  std::shared_ptr<Reservation> footer_memory_;
  std::shared_ptr<arrow::io::RandomAccessFile> file_;
  std::shared_ptr<parquet::FileMetaData> metadata_;
  std::shared_ptr<arrow::Schema> schema_;
  std::shared_ptr<Checksums> checksums_;
  SparkCalendar calendar_;
};

}  // namespace weir::pq
