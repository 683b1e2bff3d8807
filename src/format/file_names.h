#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/random.h"

namespace weir {

constexpr std::string_view kPartitionMetadataFile = ".hoodie_partition_metadata";

struct FileGroupId {
  std::string partition;
  std::string file_id;

  auto operator<=>(const FileGroupId&) const = default;
};

// The name of a base file or a log file, taken apart.
struct DataFileName {
  std::string file_id;
  std::string instant;
  std::string write_token;
  int log_version = 0;  // 0 for a base file.

  // Empty for any other file.
  static std::optional<DataFileName> Parse(std::string_view name);

  bool is_log() const { return log_version > 0; }
  std::string ToString() const;
};

// The format of a base file that is not Parquet, as people know it. Empty for any other file.
std::string_view ForeignBaseFormat(std::string_view name);

// For a new file group, which is that of a bucket if one is given.
std::string NewFileId(Random& random, std::optional<int> bucket);

// The number that a file id starts with, if it starts with eight digits.
std::optional<int> BucketOfFileId(std::string_view file_id);

// Whether the id is a bucket's, as far as its looks can tell.
bool LooksLikeBucketFileId(std::string_view file_id);

// The file that tells a rollback about the data file `name`, which `instant` is about to write.
std::string MarkerPath(const std::string& instant, const std::string& partition,
                       const DataFileName& name, bool is_new_group, int table_version);
std::string MarkerFolder(const std::string& instant);

}  // namespace weir
