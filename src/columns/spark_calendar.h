#pragma once

#include <arrow/type_fwd.h>

#include <string>
#include <vector>

#include "base/errors.h"
#include "columns/arrays.h"

// Spark 2, and later releases in their LEGACY rebase mode, count days before 1582-10-15 in the
// Julian calendar, and say so in a file's metadata. All else here is proleptic Gregorian.
namespace weir::inline columns {

// Spark refuses to read a time before 1900 from a file without this mark.
void MarkAsProleptic(arrow::KeyValueMetadata& footer);

// How one file's dates and timestamps are to be read, to get the values that Spark gets.
class SparkCalendar {
 public:
  SparkCalendar() = default;
  // The metadata may be null.
  explicit SparkCalendar(const arrow::KeyValueMetadata* metadata);

  // Whether early values of the type change. It is not about INT96, which has no statistics.
  bool Shifts(const arrow::DataType& type) const;

  // `is_int96` has an entry for each leaf of the columns, or none. It fails for a value that cannot
  // be known.
  Result<std::shared_ptr<arrow::RecordBatch>> Rebase(const arrow::RecordBatch& batch,
                                                     const std::vector<bool>& is_int96,
                                                     arrow::MemoryPool* pool) const;

 private:
  Result<ColumnPtr> RebaseFrom(const ColumnPtr& column, const std::vector<bool>& is_int96,
                               size_t& leaf, arrow::MemoryPool* pool) const;
  Result<ColumnPtr> RebaseTimes(const ColumnPtr& column, arrow::MemoryPool* pool) const;

  bool is_legacy_ = false;
  bool is_int96_legacy_ = false;
  std::string zone_;  // The writer's. Releases before 3.2 do not record it.
};

}  // namespace weir::inline columns
