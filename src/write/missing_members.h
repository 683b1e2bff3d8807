#pragma once

namespace weir {

// Rows that are objects, as in JSON, may each lack other members, which are null in their batch. A
// reader tells those from true nulls by adding this column: a struct with a boolean for each dotted
// path that some row lacks, true in those rows. It is never stored.
constexpr const char* kMissingMembersColumn = "_weir_missing";

}  // namespace weir
