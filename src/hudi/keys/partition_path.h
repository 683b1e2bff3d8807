#pragma once

#include <string>
#include <vector>

#include "base/errors.h"
#include "hudi/properties/table_config.h"
#include "memory/pool_vector.h"

namespace weir::hudi {

// The folder of null and of the empty string.
constexpr std::string_view kDefaultPartition = "__HIVE_DEFAULT_PARTITION__";

// Hive's escaping, which is not that of URLs: a space, '+', '}' and non-ASCII text stay.
std::string EscapeFolderName(std::string_view value);

struct RowPartitions {
  std::vector<std::string> paths;
  PoolVector<uint32_t> path_of_row;
};

// The partition path of each row. A value that cannot be a folder's name is a RowError. Where the
// batch lacks a partition column, as a delete's input may, the paths are patterns.
Result<RowPartitions> MakePartitionPaths(const TableConfig& config, const arrow::RecordBatch& batch,
                                         arrow::MemoryPool* pool);

// The folders for the text of one column's value. `row` is for the RowError.
Result<std::string> PartitionFolder(const TableConfig& config, size_t column,
                                    std::string_view value, int64_t row);

// Whether a value that stands before a `time_partition` has a '/' and then what looks like a time.
// Such a value is refused, so that a listing can tell where the time's folders are.
bool PassesForTimeFolder(const TableConfig& config, size_t column, std::string_view value);

bool IsPartitionPattern(std::string_view path);
bool MatchesPartitionPattern(std::string_view pattern, std::string_view path);

// The content of a partition's `.hoodie_partition_metadata`.
std::string PartitionMetadata(const std::string& path, const std::string& instant);

}  // namespace weir::hudi
