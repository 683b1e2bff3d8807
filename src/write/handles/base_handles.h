#pragma once

#include "hudi/base_file/base_file_writer.h"
#include "scan/slice/projection.h"
#include "write/handles/task_scope.h"

namespace weir::write {

// The payload from which `sources` make that of StampedRows.
std::vector<std::string> PayloadNamesOf(std::span<const hudi::ColumnSource> sources);

// Writes the slice's rows as its next base file, with the scope's columns made from `sources`.
// `projection` is of PayloadNamesOf, in the schema that the slice has. Unless there are logs to
// merge, the rows keep their order.
Status ReshapeSlice(TaskScope& scope, const scan::FileSlice& slice,
                    const scan::Projection& projection,
                    std::span<const hudi::ColumnSource> sources);

}  // namespace weir::write
