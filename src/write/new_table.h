#pragma once

#include "write/input_expectation.h"
#include "write/job.h"

namespace weir {

// What the options say of the input that is to make a table.
InputExpectation ExpectFirstInput(const TableOptions& options);

// The table that the options ask for, with the columns of `input`. Nothing is written.
Result<Snapshot> DesignTable(const Options& options, const std::string& default_name,
                             const arrow::Schema& input);

// The `stored` table, with the columns of `input` if it has none yet; or else that design. Columns
// and fields that are untyped are left out.
Result<Snapshot> TableForInput(const Options& options, std::optional<Snapshot> stored,
                               const std::string& default_name, const arrow::Schema& input);

// Writes the table's properties, and returns nothing; or those of a table that is there already.
Result<std::optional<TableConfig>> CreateTable(Job& job, const TableConfig& config);

// Fails if there is a table already.
Status CreateEmptyTable(Job& job, const std::string& default_name, const arrow::Schema& columns);

}  // namespace weir
