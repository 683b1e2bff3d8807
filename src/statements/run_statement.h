#pragma once

#include "query/run_query.h"

// UPDATE, DELETE, INSERT and MERGE: each works out edits from a snapshot, and commits them.
namespace weir::statements {

// As weir::RunStatement, with tables that are found as they are named.
Result<WriteResult> Run(const std::string& sql, const query::NamedSources& sources,
                        const std::map<std::string, Input>& inputs, const WriteOptions& options);

// The table that it changes, as `sources` finds it.
Result<std::string> TargetOf(const std::string& sql, const query::NamedSources& sources);

// Plans it on the current snapshots, and changes nothing. The result has no outputs.
Result<sql::QueryPlan> Check(const std::string& sql, const query::NamedSources& sources,
                             arrow::MemoryPool* pool);

}  // namespace weir::statements
