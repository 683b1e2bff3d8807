#pragma once

#include <arrow/type_fwd.h>
#include <parquet/type_fwd.h>

#include "base/errors.h"

namespace weir {

// Arrow notes in a footer which columns were dictionaries or views, and decodes them as such again.
// Those readers cannot be bounded: a dictionary's keeps every value of its row group. So this
// changes the note in `footer`, from which Arrow has made `schema`, to give them as plain values.
// Returns whether there were any.
Result<bool> NotePlainTypes(const arrow::Schema& schema, parquet::FileMetaData& footer,
                            arrow::MemoryPool* pool);

}  // namespace weir
