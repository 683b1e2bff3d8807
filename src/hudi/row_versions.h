#pragma once

#include <arrow/type_fwd.h>

#include <span>
#include <string>
#include <vector>

#include "columns/chunk.h"
#include "columns/gather.h"

// Input rows, log records and base rows are all versions of a key, and all travel in one layout,
// so that one merge rule can decide between any two of them.
namespace weir::hudi {

// What a version does to its key. A lookup refines kUpsert and kDelete.
enum class RowOp : uint8_t {
  kUpsert,
  kInsert,
  kUpdate,
  kDelete,
  kTombstone,  // A delete of a key that is known not to be live.
  kErase,      // A delete that keeps no later row out, whatever its ordering value.
};

inline bool IsDelete(RowOp op) { return op >= RowOp::kDelete; }

// A chunk of versions has these columns, then the ordering columns, then a payload.
constexpr size_t kKeyColumn = 0;
constexpr size_t kOpColumn = 1;
constexpr size_t kFirstOrderingColumn = 2;

inline const RowOp* OpsOf(const Chunk& versions) {
  return versions[kOpColumn]->GetValues<RowOp>(1);
}

// The versions that are no deletes.
inline Picks LiveRows(const Chunk& versions, arrow::MemoryPool* pool) {
  Picks live(pool);
  for (int64_t row = 0; row < RowCount(versions); ++row) {
    if (!IsDelete(OpsOf(versions)[row])) live.Add(0, row);
  }
  return live;
}

// A new op column, which is not shared yet and so may be changed.
Result<ColumnPtr> MakeOps(RowOp op, int64_t rows, arrow::MemoryPool* pool);

// kDelete where the batch has a true `_hoodie_is_deleted`, and kUpsert elsewhere.
Result<ColumnPtr> OpsFromDeleteFlags(const arrow::RecordBatch& batch, arrow::MemoryPool* pool);

bool CanOrderBy(const arrow::DataType& type);

// Whether any of the version's ordering values is null. A delete like that always deletes.
bool LacksOrdering(const Chunk& versions, int64_t row, size_t ordering_columns);

// Hudi's rule for two versions of one key. Without ordering columns it is commit-time ordering.
class MergeRule {
 public:
  explicit MergeRule(size_t ordering_columns) : ordering_columns_(ordering_columns) {}

  size_t ordering_columns() const { return ordering_columns_; }
  size_t first_payload_column() const { return kFirstOrderingColumn + ordering_columns_; }

  // Whether the version that came later takes the place of the earlier: it does unless its
  // ordering value is smaller.
  bool operator()(const Chunk& later, int64_t later_row, const Chunk& earlier,
                  int64_t earlier_row) const;

 private:
  size_t ordering_columns_;
};

// The row with the least ordering value, of those that have one and are no delete.
std::optional<int64_t> OldestRow(const Chunk& versions, MergeRule rule);

}  // namespace weir::hudi
