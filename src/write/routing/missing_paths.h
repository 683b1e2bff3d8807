#pragma once

#include "write/intake/given_columns.h"

namespace weir::write {

// The columns of a table in which some input row lacks a value, as a tree in preorder. A struct has
// its fields below it only if it may be given without one of them.
struct MissingPaths {
  struct Node {
    std::string path;
    std::optional<size_t> bit;  // In a row's mark.
    int field;                  // Its place among the table's columns, or in its struct.
    size_t end = 0;             // The first node that is not below it.
  };

  std::vector<Node> nodes;
  std::vector<size_t> roots;
  std::vector<std::string> root_names;

  // Among the columns that are named, or among all if none is.
  static MissingPaths Of(const arrow::Schema& table, const GivenColumns& given,
                         const std::vector<std::string>& names);

  // The values of each node, from those of each root.
  Chunk Spread(const Chunk& root_columns) const;
};

// Fails if `after` has a column or field that `before` lacks, and whose name is near that of one
// which the input leaves out. A column that the source declares is meant.
Status CheckNoSlips(const arrow::Schema& before, const arrow::Schema& after,
                    const GivenColumns& given, const input::RowSource& source);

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
