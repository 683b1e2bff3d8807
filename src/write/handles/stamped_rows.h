#pragma once

#include "write/handles/task_scope.h"
#include "write/plan/write_plan.h"

namespace weir::write {

// The commit times and sequence numbers for so many more rows of the task.
Chunk StampsFor(TaskScope& scope, int64_t rows);

// Input versions as they are stored: their payload becomes this commit's time, a sequence number
// and the record key, followed by the data columns.
class StampedRows : public ChunkStream {
 public:
  StampedRows(TaskScope& scope, const spine::RowSet& rows)
      : scope_(scope),
        all_(rows),
        rows_(rows.Scan(scope.ChunkBytes())),
        rows_left_(rows.CountRows()) {}

  // The names of the payload's columns.
  static std::vector<std::string> PayloadNames(const schema::TableSchema& schema);

  Result<std::optional<Chunk>> Next() override;

  Result<bool> HasMore();
  // There may be fewer, since rows with one key are folded.
  int64_t most_rows_left() const { return rows_left_; }
  // Also those that it has given.
  const spine::RowSet& all() const { return all_; }

 private:
  TaskScope& scope_;
  spine::RowSet all_;
  std::unique_ptr<ChunkStream> rows_;
  std::optional<Chunk> peeked_;
  int64_t rows_left_;
};

}  // namespace weir::write
