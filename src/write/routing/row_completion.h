#pragma once

#include "write/routing/missing_paths.h"

namespace weir::write {

// Reduces input rows that may lack values to one whole row for each key. The result is as if each
// had been written on its own, in turn: a row that wins takes what it lacks from the row that it
// replaces, and after a delete there is nothing to take.
struct RowCompletion {
  const Context& context;
  hudi::MergeRule rule;
  std::shared_ptr<arrow::Schema> columns;  // The table's, and so the payload of the result.
  const MissingPaths& missing;
  const GivenColumns& given;
  bool keeps;  // If not, the stream fails where a row would take a value that is not null.

  // `rows` are all versions of a shard of the input, as they arrived. `stored` has each key at most
  // once, with the roots of `missing` as its payload. This must outlive the stream.
  std::unique_ptr<ChunkStream> Apply(std::unique_ptr<ChunkStream> rows,
                                     std::unique_ptr<ChunkStream> stored) const;
};

}  // namespace weir::write
