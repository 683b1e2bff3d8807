#include "hudi/markers.h"

#include "base/text.h"

namespace weir::hudi {
namespace {

constexpr const char* kMarkerKindFile = "MARKERS.type";

// Adds the names of the markers in the folder `below` the instant's own.
Status AddMarkerNames(Storage& storage, const std::string& root, const std::string& below,
                      std::vector<std::string>& markers) {
  ARROW_ASSIGN_OR_RAISE(const auto entries, storage.List(JoinPath(root, below)));
  for (const FileEntry& entry : entries) {
    const std::string path = JoinPath(below, entry.name);
    if (entry.is_folder) {
      ARROW_RETURN_NOT_OK(AddMarkerNames(storage, root, path, markers));
    } else if (below.empty() && entry.name.starts_with("MARKERS") &&
               entry.name != kMarkerKindFile) {
      ARROW_ASSIGN_OR_RAISE(const std::string lines, ReadWholeFile(storage, JoinPath(root, path)));
      std::ranges::move(Split(lines, '\n'), std::back_inserter(markers));
    } else if (!entry.name.ends_with(".crc")) {
      markers.push_back(path);
    }
  }
  return Status::OK();
}

}  // namespace

std::string MarkerFolder(const std::string& instant) { return JoinPath(kMarkerRoot, instant); }

std::string MarkerPath(const std::string& instant, const std::string& partition,
                       const DataFileName& name, bool is_new_group, int table_version) {
  const char* type = is_new_group ? "CREATE" : "MERGE";
  if (name.is_log()) type = table_version == 6 ? "APPEND" : "CREATE";
  return JoinPath(JoinPath(MarkerFolder(instant), partition), name.ToString() + ".marker." + type);
}

std::string MarkerKindPath(const std::string& instant) {
  return JoinPath(MarkerFolder(instant), kMarkerKindFile);
}

Result<std::vector<Marker>> ListMarkers(Storage& storage, const std::string& instant) {
  std::vector<std::string> names;
  ARROW_RETURN_NOT_OK(AddMarkerNames(storage, MarkerFolder(instant), "", names));
  std::vector<Marker> markers;
  for (const std::string& marker : names) {
    const std::string path = marker.substr(0, marker.rfind(".marker."));
    const std::optional<DataFileName> name = DataFileName::Parse(NameOf(path));
    if (!name || !StaysInTable(path)) continue;
    markers.push_back({std::string(FolderOf(path)), std::string(NameOf(path)), *name,
                       marker.ends_with(".APPEND")});
  }
  return markers;
}

}  // namespace weir::hudi
