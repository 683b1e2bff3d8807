#pragma once

#include "columns/gather.h"
#include "scan/file_slices.h"
#include "sql/prune/predicate.h"
#include "weir/options.h"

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

// Which rows and columns a read wants, checked against a snapshot's schema. Immutable.
class Selection {
 public:
  // The output starts with `extra` columns, which are not the table's but can be filtered by. If
  // `bound` has a condition, that is the filter, and not the options'.
  static Result<Selection> Make(const Context& context, const Snapshot& snapshot,
                                const ReadOptions& options, const arrow::FieldVector& extra = {},
                                sql::Predicate bound = {});

  const std::shared_ptr<arrow::Schema>& output() const { return output_; }
  // The stored columns of the output, and then those that only the filter needs.
  const std::vector<std::string>& columns() const { return columns_; }
  const sql::Predicate& filter() const { return filter_; }
  const std::optional<KeyFilter>& keys() const { return keys_; }

  // The rows that pass. They have the extra columns and then `columns()`, and there is a filter.
  Result<Picks> Matches(const Context& context, const Chunk& rows) const {
    return filter_.Select(*input_, rows, context.sizes().chunk, context.pool());
  }
  // The output for a stream of such rows. The context and the query must outlive it.
  std::unique_ptr<ChunkStream> Apply(const Context& context,
                                     std::unique_ptr<ChunkStream> rows) const;

 private:
  std::shared_ptr<arrow::Schema> input_;
  std::shared_ptr<arrow::Schema> output_;
  std::vector<std::string> columns_;
  sql::Predicate filter_;
  std::optional<KeyFilter> keys_;
};

}  // namespace weir::scan
