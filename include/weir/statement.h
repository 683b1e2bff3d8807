#pragma once

#include <arrow/result.h>

#include <map>
#include <string>

#include "weir/table.h"

// SQL that changes a table. See docs/reference/statements.md.
namespace weir {

// Whether the SQL is for RunStatement, and not for RunQuery.
bool IsStatement(const std::string& sql);

// Runs an UPDATE, DELETE, INSERT or MERGE as one commit. `tables` and `inputs` are as for
// RunQuery. If another writer changes what it has read of the table that it changes, it
// runs again.
arrow::Result<WriteResult> RunStatement(const std::string& sql,
                                        const std::map<std::string, Table>& tables,
                                        const std::map<std::string, Input>& inputs = {},
                                        const WriteOptions& options = {});

}  // namespace weir
