#pragma once

#include "publish/hive/catalog.h"

// How Hive spells partitions, locations and kinds of table.
namespace weir::hive {

// Such as city=Oslo/day=1, with the values escaped.
std::string PartitionName(const TableDefinition& table, const Values& values);
Values ValuesInName(std::string_view name);

// Whatever the scheme, as for s3:// and s3a://, and however many slashes there are.
bool IsSameLocation(std::string_view left, std::string_view right);

// The rest of `location`, if it lies below `root`.
std::optional<std::string> FolderBelow(std::string_view root, std::string_view location);

// For TableDefinition::owns_files, from a table's type, such as EXTERNAL_TABLE.
bool OwnsFiles(std::string_view type, const Parameters& parameters);

}  // namespace weir::hive
