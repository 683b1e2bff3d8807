#pragma once

#include "input/row_source.h"
#include "scan/snapshot.h"
#include "spine/spine.h"

namespace weir::ingest {

// MergedChanges::rows, as the input of an upsert. `columns` are the first of their table's.
std::unique_ptr<input::RowSource> SourceOfFolded(std::shared_ptr<spine::Spine> rows,
                                                 const scan::Snapshot& table,
                                                 std::shared_ptr<arrow::Schema> columns);

}  // namespace weir::ingest
