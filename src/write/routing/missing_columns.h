#pragma once

#include "txn/job.h"
#include "write/intake/given_columns.h"
#include "write/table_write.h"

// What an upsert does with the values that its rows lack. docs/reference/writing.md has the rules.
namespace weir::write {

// What the request says, or else the table. It is kNull wherever rows are taken to be whole.
MissingColumns RuleForMissing(const txn::Job& job, const WriteRequest& request);

// Stores what the request says as the table's option.
Status RememberRuleForMissing(txn::Job& job, const WriteRequest& request);

// A row's missing values are those of the row that it replaces, which is an earlier one of the
// input or the stored one. If the rule is to keep them, it fills them in; if there is none, it
// fails unless they are null. `snapshot` has the columns that the table will have. Returns the
// input to write, or nothing if that is `input` as it is.
Result<std::optional<SortedInput>> SettleMissingColumns(const txn::Job& job,
                                                        const scan::Snapshot& snapshot,
                                                        const WriteRequest& request,
                                                        const SortedInput& input,
                                                        const GivenColumns& given);

}  // namespace weir::write
