#pragma once

#include <parquet/type_fwd.h>

#include "base/options.h"
#include "memory/workspace.h"
#include "spine/chunk.h"

namespace weir {

// The page sizes, encodings and codecs of a base file with the stored `schema`, chosen for each
// column from the file's first rows. `first_rows` has no columns if the file has no rows.
Result<std::shared_ptr<parquet::WriterProperties>> ChooseParquetProperties(
    const arrow::Schema& schema, const Chunk& first_rows, const Tuning& tuning,
    const Workspace& work);

}  // namespace weir
