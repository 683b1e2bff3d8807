#include "ingest/logged_folders.h"

#include <fnmatch.h>

#include <algorithm>
#include <array>

namespace weir {
namespace {

constexpr const char* kIcebergFolder = "metadata";
constexpr const char* kExportIt =
    "read it with an engine that knows its log, and give Weir the rows";

constexpr std::array<FolderLog, 4> kFolderLogs = {
    {{".hoodie", "a Hudi table", "pipe it in with `weir read --format arrow`"},
     {"_delta_log", "a Delta Lake table", kExportIt},
     {kIcebergFolder, "an Iceberg table", kExportIt},
     {kSparkStreamLog, "the output of a Spark stream", kExportIt}}};

// Any folder may be called "metadata".
bool IsIcebergFile(const std::string& name) {
  constexpr std::array kPatterns = {"v[0-9]*.metadata.json*", "[0-9]*-*.metadata.json*",
                                    "snap-[0-9]*.avro", "*-*-m[0-9]*.avro"};
  return std::ranges::any_of(
      kPatterns, [&](const char* pattern) { return fnmatch(pattern, name.c_str(), 0) == 0; });
}

}  // namespace

Status FolderLog::Refusal(std::string_view root) const {
  return InvalidInput(root, " is ", what, ", whose files are no input, since only its log says ",
                      "which of their rows count; ", remedy);
}

const FolderLog* LogOfFile(std::string_view subfolder, const std::string& name) {
  if (subfolder == kIcebergFolder && !IsIcebergFile(name)) return nullptr;
  const auto* log = std::ranges::find_if(
      kFolderLogs, [&](const FolderLog& own) { return own.folder == subfolder; });
  return log != kFolderLogs.end() ? log : nullptr;
}

const FolderLog* FindFolderLog(
    const std::function<std::vector<std::string>(const char* subfolder)>& names_in) {
  for (const FolderLog& log : kFolderLogs) {
    for (const std::string& name : names_in(log.folder)) {
      if (LogOfFile(log.folder, name) != nullptr) return &log;
    }
  }
  return nullptr;
}

}  // namespace weir
