#pragma once

#include <arrow/record_batch.h>

#include "base/mutex.h"
#include "input/bad_rows.h"
#include "input/row_source.h"
#include "input/text/text_records.h"
#include "memory/pool_vector.h"

namespace weir::input {

// The rows of one block of text. It does its work when it is read, on that thread.
class BlockReader : public arrow::RecordBatchReader, public RowOrigins {
 public:
  struct Setting {
    const ColumnPlan& row;
    std::function<std::unique_ptr<TextRecords>(const TextBlock&)> records_of;
    BadRows* bad_rows;
    // Gets the columns of each batch before they are finished.
    std::function<void(TextColumn&)> inspect;
    bool flags_missing = false;  // Batches then get kMissingMembersColumn.
  };

  BlockReader(TextBlock block, Setting setting, const Workspace& work)
      : block_(std::move(block)),
        setting_(std::move(setting)),
        work_(work),
        origins_(MakePoolVector<Span>(work.pool())),
        lines_(block_) {}

  // Always null: each batch has a schema of its own.
  std::shared_ptr<arrow::Schema> schema() const override { return nullptr; }
  Status ReadNext(std::shared_ptr<arrow::RecordBatch>* batch) override;
  Origin OriginOf(int64_t row) const override;

 private:
  struct Span {
    uint32_t offset;
    uint32_t size;
  };

  Status Start();
  Status Fill(PoolVector<Span>& origins);
  RowNumber NumberOf(std::string_view record) const;

  const TextBlock block_;
  Setting setting_;
  const Workspace& work_;
  std::unique_ptr<TextRecords> records_;
  std::unique_ptr<TextColumn> rows_;
  bool has_ended_ = false;
  mutable Mutex mutex_;
  PoolVector<Span> origins_ GUARDED_BY(mutex_);
  mutable LineFinder lines_ GUARDED_BY(mutex_);
};

}  // namespace weir::input
