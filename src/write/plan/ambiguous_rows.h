#pragma once

#include "adopt/open_questions.h"
#include "write/plan/write_plan.h"

// A write asks the questions of adopt/open_questions.h only if the answer would change its result.
namespace weir::write {

// Fails, naming the flag that answers it, if the plan for `input` depends on an open question. It
// reads nothing if none is open.
Status CheckOpenQuestions(const Context& context, const scan::Snapshot& snapshot,
                          Operation operation, bool is_partial, const SortedInput& input,
                          const WritePlan& plan);

// Checks only the open questions about two rows of the input, for a caller that folds them itself.
Status CheckInputOrder(const Context& context, const hudi::TableConfig& config,
                       const SortedInput& input);

}  // namespace weir::write
