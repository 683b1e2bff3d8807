#pragma once

#include <map>

#include "support.h"

// Tables that look as if Spark had created them. The tests with Spark itself are in tests/interop.
namespace weir::test {

// As Hudi's, but with fewer fields that are null.
extern const char* const kListingSchema;

// Makes a table of Weir's count as another engine's, which keeps its stored options.
void Disown(Storage& storage);

// Creates a table for SimpleRows, without commits but with a metadata table.
void CreateOwnedTable(const Table& table, const std::filesystem::path& root);

void SetHudiProperty(const std::filesystem::path& root, const std::string& key,
                     const std::string& value);

using FileSizes = std::map<std::string, int64_t>;  // By path from the root.
FileSizes FilesInMetadata(const std::filesystem::path& root);
// But for logs that have been emptied.
FileSizes FilesInStorage(const std::filesystem::path& root);

// Such as "deltacommit" for a completed instant, and "compaction." for another.
std::vector<std::string> MetadataActions(const std::filesystem::path& root);

}  // namespace weir::test
