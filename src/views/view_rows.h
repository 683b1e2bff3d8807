#pragma once

#include "input/row_source.h"
#include "query/circuit.h"

namespace weir::views {

// Fails unless a table can have the query's outputs. Returns its columns, with the key last.
Result<std::shared_ptr<arrow::Schema>> ColumnsOfView(const sql::QueryPlan& query);

// Turns the output of a view's circuit into rows for its table.
//
// A row's key is its hash and the number of its copy, so the state has only how many copies of each
// hash there are.
class ViewRows : public input::RowSource {
 public:
  // Runs the circuit, and throws what fails. The query must outlive this.
  explicit ViewRows(query::Circuit& circuit);

  // About what the rows that come take.
  int64_t bytes() const { return bytes_; }
  // Once all have been read.
  int64_t inserted() const { return inserted_; }
  int64_t deleted() const { return deleted_; }

  Result<std::optional<input::InputSplit>> NextSplit() override;

 private:
  Status Prepare(const Context& /*context*/,
                 const input::InputExpectation& /*expectation*/) override {
    return Status::OK();
  }
  // Null at the end.
  std::shared_ptr<arrow::RecordBatch> NextBatch();
  bool NextRow();

  std::shared_ptr<Workspace> work_;
  arrow::DataTypeVector types_;
  std::shared_ptr<arrow::Schema> schema_;
  bool may_delete_;
  std::optional<spine::WeightedScan> changes_;
  std::optional<spine::Probe> old_copies_;
  bool is_split_taken_ = false;
  // The copies of the current row that are yet to come or go.
  int64_t next_copy_ = 0;
  int64_t end_copy_ = 0;

  int64_t bytes_ = 0;
  int64_t inserted_ = 0;
  int64_t deleted_ = 0;
};

}  // namespace weir::views
