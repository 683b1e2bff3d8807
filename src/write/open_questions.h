#pragma once

#include "write/write_plan.h"

// What Hudi does not record of a table, and its rows cannot show: whether Spark's index is global,
// and on version 6 which of two rows wins. A write asks only if the answer would change its result.
namespace weir {

// Whether nothing says if a key holds within its partition, or across all of them.
bool MayHaveGlobalIndex(const TableConfig& config);

// The flags that answer all that is open, the time zone too, for a message. Empty if nothing is.
std::string HowToSettleAll(const Snapshot& snapshot);

// Fails, naming the flag that answers it, if the plan for `input` depends on an open question. It
// reads nothing if none is open.
Status CheckOpenQuestions(const Context& context, const Snapshot& snapshot, Operation operation,
                          bool is_partial, const SortedInput& input, const WritePlan& plan);

// The part of that which concerns two rows of the input, for a caller that folds them itself.
Status CheckInputOrder(const Context& context, const TableConfig& config, const SortedInput& input);

}  // namespace weir
