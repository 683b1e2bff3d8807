#pragma once

#include <map>
#include <string>
#include <vector>

#include "scan/snapshot.h"

namespace weir::scan {

// Which stored columns a scan wants as the payload of its versions, and how a file's batches
// become such versions.
class Projection {
 public:
  // `payload` names columns of the stored schema, and may be empty.
  static Result<Projection> Make(const Snapshot& snapshot, const std::vector<std::string>& payload);

  // The projection for the files of one partition, which differs if they lack the partition
  // columns.
  Result<Projection> InPartition(const hudi::TableConfig& config,
                                 const std::string& partition) const;

  const std::shared_ptr<arrow::Schema>& payload() const { return payload_; }
  // The payload, and what merging needs besides.
  const arrow::Schema& columns_to_read() const { return *columns_to_read_; }
  const arrow::DataTypeVector& ordering_types() const { return ordering_types_; }

  Result<Chunk> ToPayload(const arrow::RecordBatch& batch, arrow::MemoryPool* pool) const;
  // Only a log record can be a delete; Hudi keeps a base row whatever its flag says.
  Result<Chunk> ToVersions(const arrow::RecordBatch& batch, bool from_log,
                           arrow::MemoryPool* pool) const;

 private:
  Result<std::shared_ptr<arrow::RecordBatch>> Convert(const arrow::RecordBatch& batch,
                                                      const std::shared_ptr<arrow::Schema>& schema,
                                                      arrow::MemoryPool* pool) const;

  std::shared_ptr<arrow::Schema> payload_;
  std::shared_ptr<arrow::Schema> columns_to_read_;
  bool has_milliseconds_ = false;
  std::vector<std::string> ordering_;
  arrow::DataTypeVector ordering_types_;
  std::shared_ptr<const hudi::TableConfig> key_maker_;  // Only if the rows do not store their keys.
  std::map<std::string, std::shared_ptr<arrow::Scalar>> from_path_;
};

}  // namespace weir::scan
