#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/random.h"

namespace weir::hudi {

constexpr std::string_view kPartitionMetadataFile = ".hoodie_partition_metadata";

struct FileGroupId {
  std::string partition;
  std::string file_id;

  auto operator<=>(const FileGroupId&) const = default;
};

// Bare file names.
using FilesByPartition = std::map<std::string, std::vector<std::string>>;

// The paths are relative to the table's root.
std::vector<std::string> PathsOf(const FilesByPartition& files);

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

  // The instant that wrote the file. Empty for a version 6 log of Hudi's, whose name has only the
  // instant of its slice.
  std::string Writer(int table_version) const;

  // Whether it is a log whose deletes only take rows away, and keep no later row out. Their
  // ordering values are not their own, but what it takes for Hudi to apply them.
  bool is_erasing_log() const;
  void MarkAsErasing();

  // Whether it is a log that Weir has marked in either way.
  bool is_own_log() const;
  // A log of ours with a tier may be merged into a later one; see hudi/log/merged_logs.h.
  std::optional<int> log_tier() const;
  void MarkAsOwn(std::optional<int> tier);
};

// The write token of a version 6 log. It holds the writer's instant, and so is no rival's too. Hudi
// 1.x gives its next log the same token, so it also holds the one log version that it is true of.
std::string TokenOfWriter(int log_version, const std::string& instant);

// `path` must be that of a data file.
bool IsLogPath(std::string_view path);

// False for a path from a table's own records that would lead out of its folder.
bool StaysInTable(std::string_view path);

// The format of a base file that is not Parquet, as people know it. Empty for any other file.
std::string_view ForeignBaseFormat(std::string_view name);

// For a new file group, which is that of a bucket if one is given.
std::string NewFileId(Random& random, std::optional<int> bucket);

// The number that a file id starts with, if it starts with eight digits.
std::optional<int> BucketOfFileId(std::string_view file_id);

// Whether the id is a bucket's, as far as its looks can tell.
bool LooksLikeBucketFileId(std::string_view file_id);

}  // namespace weir::hudi
