#pragma once

#include <atomic>

#include "write/intake/batch_feed.h"

namespace weir::ingest {

// The column that says whether a row is inserted, updated or deleted. Thread-safe.
class OpColumn {
 public:
  // `columns` are the table's, or null, and `declared` those of --schema.
  OpColumn(std::string name, std::shared_ptr<arrow::Schema> columns, arrow::FieldVector declared)
      : name_(std::move(name)), columns_(std::move(columns)), declared_(std::move(declared)) {}

  // -1 if it is not there.
  int IndexIn(const arrow::Schema& input) const;

  // The rows with `_hoodie_is_deleted` in its place, and those of a full load with kNoteColumn. A
  // row without a value is an upsert, as those of a full load are.
  Result<std::shared_ptr<arrow::RecordBatch>> Prepare(const write::InputBatch& batch,
                                                      arrow::MemoryPool* pool);

 private:
  Result<std::shared_ptr<arrow::RecordBatch>> ToDeleteFlags(const write::InputBatch& batch,
                                                            arrow::MemoryPool* pool);
  Status CheckMayLackIt(const write::InputBatch& batch);

  std::string name_;
  std::shared_ptr<arrow::Schema> columns_;
  arrow::FieldVector declared_;
  std::atomic<bool> has_warned_ = false;
};

}  // namespace weir::ingest
