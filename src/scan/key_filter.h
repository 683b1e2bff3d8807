#pragma once

#include "scan/file_slices.h"
#include "sql/prune/predicate.h"

namespace weir::scan {

// The record keys that a filter allows, where it narrows them down to a list.
class KeyFilter {
 public:
  // Empty if any key may pass, or we cannot be sure how the table spells them.
  static Result<std::optional<KeyFilter>> From(const Snapshot& snapshot,
                                               const sql::Predicate& filter,
                                               arrow::MemoryPool* pool);

  // Sorted.
  Strings keys() const { return Strings(*keys_); }
  int64_t count() const { return keys_->length; }

  // False if the group is the bucket of none of the keys.
  bool Admits(const hudi::FileGroupId& group) const;

 private:
  ColumnPtr keys_;
  int bucket_count_ = 0;  // 0 if buckets tell nothing.
  std::set<int> buckets_;
};

}  // namespace weir::scan
