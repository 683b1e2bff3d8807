#pragma once

#include "columns/gather.h"
#include "scan/key_filter.h"
#include "sql/prune/predicate.h"
#include "weir/options.h"

namespace weir::scan {

// Which rows and columns a read wants, checked against a snapshot's schema. Immutable.
class Selection {
 public:
  // The output starts with `extra` columns, which are not the table's but can be filtered by. Rows
  // must pass `also` as well as the options' filter.
  static Result<Selection> Make(const Context& context, const Snapshot& snapshot,
                                const ReadOptions& options, const arrow::FieldVector& extra = {},
                                sql::Predicate also = {});

  const std::shared_ptr<arrow::Schema>& output() const { return output_; }
  // The stored columns of the output, and then those that only the filter needs.
  const std::vector<std::string>& columns() const { return columns_; }
  const sql::Predicate& filter() const { return filter_; }
  // The columns that the filter tests, with their types.
  const std::map<std::string, std::shared_ptr<arrow::DataType>>& tested() const { return tested_; }
  const std::optional<KeyFilter>& keys() const { return keys_; }

  // Of rows that have the extra columns and then `columns()`: those that pass.
  Result<Picks> Matches(const Chunk& rows, arrow::MemoryPool* pool) const;
  // The output for a stream of such rows. The context and the query must outlive it.
  std::unique_ptr<ChunkStream> Apply(const Context& context,
                                     std::unique_ptr<ChunkStream> rows) const;

 private:
  std::shared_ptr<arrow::Schema> input_;
  std::shared_ptr<arrow::Schema> output_;
  std::vector<std::string> columns_;
  sql::Predicate filter_;
  std::map<std::string, std::shared_ptr<arrow::DataType>> tested_;
  std::optional<KeyFilter> keys_;
};

}  // namespace weir::scan
