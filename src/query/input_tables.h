#pragma once

#include "query/circuit.h"
#include "txn/job.h"
#include "weir/input.h"
#include "write/intake/intake.h"

namespace weir::query {

// The inputs that SQL may name as it does tables. An input can be read only once, so each is taken
// into a spine when it is first named, and then serves any number of scans. For one thread at a
// time.
class InputTables {
 public:
  // `options` are those of a table, for its threads and credentials.
  InputTables(std::map<std::string, Input> inputs, const Context& context, TableOptions options);

  bool Has(const std::string& name) const { return inputs_.contains(name); }
  bool IsTaken(const std::string& name) const { return taken_.contains(name); }
  // From now on, text is read as an upsert into this table reads it, where the names are the same.
  void ReadTextFor(scan::Snapshot table) { model_ = std::move(table); }

  Result<std::shared_ptr<arrow::Schema>> ColumnsOf(const std::string& name);
  // It throws what fails.
  void Scan(const sql::Plan& scan, const Sink& sink) const;

  // These two are about the inputs that have been taken.
  // One that has neither rows nor columns, or else the empty string.
  std::string FindBlank() const;
  // The columns that only some rows have, or only some fields of, each with the name of its input.
  std::map<std::string, std::string> SparseColumns() const;

 private:
  struct Taken {
    write::SortedInput rows;
    std::shared_ptr<arrow::Schema> columns;  // Those that `rows` lack are null.
    std::set<std::string> sparse;
    bool is_blank = false;
  };

  Result<Taken> Take(const Input& input) const;

  std::map<std::string, Input> inputs_;
  txn::Job job_;
  std::optional<scan::Snapshot> model_;
  std::map<std::string, Taken> taken_;
};

}  // namespace weir::query
