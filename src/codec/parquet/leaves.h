#pragma once

#include <arrow/type_fwd.h>

#include <functional>

#include "codec/parquet/pages/chunk_encoder.h"

namespace weir::pq {

// Takes a top-level column apart, and calls `visit` for each of its leaves in Parquet's order.
Status ForEachLeaf(const arrow::ArrayData& column, const arrow::Field& field,
                   arrow::MemoryPool* pool, const std::function<void(const LeafSlots&)>& visit);

}  // namespace weir::pq
