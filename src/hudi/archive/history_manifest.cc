#include "hudi/archive/history_manifest.h"

#include <nlohmann/json.hpp>

#include "base/text.h"
#include "hudi/record_seal.h"
#include "hudi/timeline/timeline_record.h"

namespace weir::hudi {
namespace {

using nlohmann::json;

constexpr const char* kVersionFile = "_version_";
constexpr std::string_view kManifestPrefix = "manifest_";

std::string ManifestPath(int version) {
  return JoinPath(kHistoryFolder, Concat(kManifestPrefix, version));
}

}  // namespace

Result<HistoryManifest> HistoryManifest::Load(const Context& context) {
  Storage& storage = *context.storage;
  HistoryManifest manifest;
  ARROW_ASSIGN_OR_RAISE(manifest.folder, storage.List(kHistoryFolder));
  if (manifest.folder.empty()) return manifest;
  int newest = 0;
  for (const FileEntry& entry : manifest.folder) {
    if (!entry.name.starts_with(kManifestPrefix)) continue;
    newest =
        std::max(newest, ParseNumber<int>(entry.name.substr(kManifestPrefix.size())).value_or(0));
  }
  const std::string version_path = JoinPath(kHistoryFolder, kVersionFile);
  if (const Result<std::string> text = ReadWholeFile(storage, version_path); text.ok()) {
    manifest.version = ParseNumber<int>(*text).value_or(0);
    if (manifest.version < 1) return Corrupt(storage.Describe(version_path), " is damaged");
  } else if (Is(ErrorKind::kNotFound, text.status())) {
    manifest.version = newest;  // Hudi deletes that file to replace it, and does so until then.
  } else {
    return text.status();
  }
  // The number has no room for a checksum. A later manifest of ours is whole, and so are its files.
  if (newest > manifest.version &&
      IsSealed(ReadWholeFile(storage, ManifestPath(newest)).ValueOr(""))) {
    manifest.version = newest;
    manifest.is_confirmed = false;
  }
  if (manifest.version == 0) return manifest;
  ARROW_RETURN_NOT_OK(
      VisitRecordFile(context, ManifestPath(manifest.version), [&](const json& record) {
        for (const json& file : Member(record, "files")) {
          manifest.files.push_back({std::string(NameOf(TextMember(file, "fileName"))),
                                    file.value("fileLen", int64_t{0})});
        }
      }));
  return manifest;
}

Status HistoryManifest::Confirm(Storage& storage) const {
  if (is_confirmed) return Status::OK();
  return storage.Put(JoinPath(kHistoryFolder, kVersionFile), Concat(version));
}

Status HistoryManifest::Advance(Storage& storage, const std::vector<File>& next) const {
  json listed = json::array();
  for (const File& file : next)
    listed.push_back({{"fileName", file.name}, {"fileLen", file.bytes}});
  ARROW_RETURN_NOT_OK(
      storage.Put(ManifestPath(version + 1), SealJson(json{{"files", listed}}.dump())));
  ARROW_RETURN_NOT_OK(storage.Put(JoinPath(kHistoryFolder, kVersionFile), Concat(version + 1)));

  std::vector<std::string> unused;
  for (const FileEntry& entry : folder) {
    const std::string path = JoinPath(kHistoryFolder, entry.name);
    const bool is_old_manifest = entry.name.starts_with(kManifestPrefix) &&
                                 path != ManifestPath(version) && path != ManifestPath(version + 1);
    const bool is_old_file = entry.name.ends_with(".parquet") &&
                             std::ranges::count(files, entry.name, &File::name) == 0 &&
                             std::ranges::count(next, entry.name, &File::name) == 0;
    if (is_old_manifest || is_old_file) unused.push_back(path);
  }
  return storage.Delete(unused);
}

}  // namespace weir::hudi
