#pragma once

#include "hudi/file_names.h"
#include "storage/storage.h"

// The files that tell a rollback which data files an instant has begun.
namespace weir::hudi {

constexpr const char* kMarkerRoot = ".hoodie/.temp";

// For the data file `name`, which `instant` is about to write.
std::string MarkerPath(const std::string& instant, const std::string& partition,
                       const DataFileName& name, bool is_new_group, int table_version);
std::string MarkerFolder(const std::string& instant);
// Where Hudi says of which kind the markers beside it are.
std::string MarkerKindPath(const std::string& instant);

struct Marker {
  std::string partition;
  std::string file;
  DataFileName name;
  bool appends = false;
};

// In either of Hudi's forms. Any that names no data file of the table is left out.
Result<std::vector<Marker>> ListMarkers(Storage& storage, const std::string& instant);

}  // namespace weir::hudi
