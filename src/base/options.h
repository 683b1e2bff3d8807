#pragma once

#include <arrow/util/type_fwd.h>

#include <cstdint>
#include <optional>
#include <string>

#include "base/byte_size.h"
#include "base/errors.h"
#include "weir/table.h"

namespace weir {

// How files are listed and written. These hold for one Table handle and are not stored.
struct Tuning {
  int64_t target_file_bytes = 120 * kMiB;
  std::optional<int64_t> small_file_bytes;  // The default depends on the table type.
  int64_t row_group_bytes = 16 * kMiB;      // Small enough for its buffers to be used again.
  int64_t log_block_bytes = 256 * kMiB;
  double log_append_fraction = 0.6;  // Of a task's memory, for a log block.
  int64_t log_file_bytes = 1024 * kMiB;
  int listing_parallelism = 10;
  arrow::Compression::type codec = arrow::Compression::SNAPPY;
};

// TableOptions with its `settings` parsed, and folded into the fields that they are aliases of.
struct Options {
  TableOptions table;
  std::optional<std::string> table_name;
  std::optional<bool> event_time_ordering;
  std::optional<bool> hive_style_partitions;
  std::optional<bool> url_encode_partitions;
  Tuning tuning;
};

// Refuses unknown keys, bad values and settings that contradict a field.
Result<Options> ParseOptions(const TableOptions& options);

}  // namespace weir
