#pragma once

#include "base/options.h"
#include "weir/table.h"
#include "write/operation.h"
#include "write/row_source.h"

namespace weir {

// One write from start to end: take the input, plan, run the tasks, commit. It creates a missing
// table, called `default_name` unless the options name it.
Result<WriteResult> WriteTable(const Context& context, const Options& options,
                               const std::string& default_name, Operation operation,
                               RowSource& source);

// The error for a call that needs a table where there is none.
Status NoSuchTable(const Storage& storage);

}  // namespace weir
