#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "base/errors.h"

// Folders whose own log says which of their files and rows count: the tables of Hudi, Delta Lake
// and Iceberg, and the output of a Spark stream. Their files also hold rows that are gone.
namespace weir {

constexpr const char* kSparkStreamLog = "_spark_metadata";

struct FolderLog {
  const char* folder;  // The subfolder that it is in.
  const char* what;
  const char* remedy;

  Status Refusal(std::string_view root) const;
};

// The log that a file belongs to, by the subfolder that it is in and its first name within that.
const FolderLog* LogOfFile(std::string_view subfolder, const std::string& name);

// `names_in` gives the names in a subfolder, or the first few, or none if it is not there. Null if
// the folder has no log.
const FolderLog* FindFolderLog(
    const std::function<std::vector<std::string>(const char* subfolder)>& names_in);

}  // namespace weir
