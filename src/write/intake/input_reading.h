#pragma once

#include "txn/job.h"
#include "write/intake/intake.h"
#include "write/table_write.h"

namespace weir::write {

struct InputReading {
  IntakeRules rules;
  const scan::Snapshot* known = nullptr;  // The table, if there is one.
  // Gives the table that the rows are checked against, for the columns of the first batch. It is
  // called again if the source starts over.
  std::function<Result<scan::Snapshot>(const arrow::Schema&)> table_for;
  std::function<void(const WriteProgress&)> progress;
  std::function<void(const arrow::Schema&)> note_declared;  // See InputExpectation.
};

// Starts the source, and takes all of its rows. If it has none, the result has no columns.
Result<SortedInput> ReadAllInput(const txn::Job& job, input::RowSource& source,
                                 const InputReading& reading);

// An upsert's later row replaces an earlier one. The rows of an append or an overwrite are all
// meant to be in the table, so this fails if only their order would choose between two that differ.
Status CheckRepeatedKeys(const Context& context, const scan::Snapshot& snapshot,
                         const WriteRequest& request, const SortedInput& input);

}  // namespace weir::write
