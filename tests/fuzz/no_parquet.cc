// Stands in for the Parquet reader, which is Arrow's parser and most of the library's build time.

#include "format/parquet_reader.h"

namespace weir {

// NOLINTBEGIN(performance-unnecessary-value-param): the signatures are those of the real reader.
Result<ParquetFile> ParquetFile::Open(std::shared_ptr<arrow::io::RandomAccessFile>,
                                      std::shared_ptr<Workspace>, Executor*) {
  return Unsupported("the fuzzers do not read Parquet");
}

std::vector<int> ParquetFile::AllRowGroups() const { return {}; }

Result<std::shared_ptr<arrow::RecordBatchReader>> ParquetFile::Read(const std::vector<int>&,
                                                                    const arrow::Schema&,
                                                                    int64_t) const {
  return Unsupported("the fuzzers do not read Parquet");
}

// NOLINTEND(performance-unnecessary-value-param)

}  // namespace weir
