#include "input/input_paths.h"

#include <arrow/io/file.h>
#include <fnmatch.h>
#include <glob.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <span>

#include "base/arrow_internal.h"
#include "base/interrupt.h"
#include "base/text.h"
#include "storage/counted_file.h"

namespace weir::input {
namespace {

using ListedVisitor = std::function<Status(ListedFile)>;

constexpr std::string_view kGlobSigns = "*?[";

// As in Spark, whose _SUCCESS is, and whose folder for a column such as _day is not.
bool IsHiddenName(std::string_view name) {
  return name.empty() || name.starts_with('.') ||
         (name.starts_with('_') && name.find('=') == std::string_view::npos);
}

// Text that lies within a table's folder was put there by someone else.
bool MayBeFileOfTable(const ListedFile& file) {
  constexpr std::array kOfText = {".csv", ".tsv", ".txt", ".json", ".jsonl", ".ndjson"};
  return file.size >= 0 && std::ranges::count(kOfText, ExtensionOf(file.path)) == 0;
}

const FolderLog* LogOfLocalFolder(const std::filesystem::path& folder) {
  return FindFolderLog([&](const char* subfolder) {
    constexpr size_t kMostNames = 1000;
    std::vector<std::string> names;
    std::error_code error;
    for (std::filesystem::directory_iterator entry(folder / subfolder, error), end;
         !error && entry != end && names.size() < kMostNames; entry.increment(error)) {
      names.push_back(entry->path().filename());
    }
    return names;
  });
}

// Of the folders with a log, only a Spark stream's may have its rows in text.
Status CheckIsNotOfStream(const std::string& folder) {
  std::error_code error;
  for (auto at = std::filesystem::canonical(folder, error); at.has_relative_path();
       at = at.parent_path()) {
    if (std::filesystem::exists(at / kSparkStreamLog, error))
      return LogOfFile(kSparkStreamLog, "")->Refusal(at.native());
  }
  return Status::OK();
}

// The right to list may start below this folder, so a failure counts as there being no log.
const FolderLog* LogOfPrefix(Storage& bucket, const std::string& key) {
  return FindFolderLog([&](const char* subfolder) {
    const Result<ListingPage> page = bucket.ListPage({.folder = JoinPath(key, subfolder)});
    std::vector<std::string> names;
    if (page.ok())
      std::ranges::transform(page->entries, std::back_inserter(names), &FileEntry::name);
    return names;
  });
}

// Finds the logs in a flat listing, where they may come before or after the files that they govern.
class ListedLogs {
 public:
  // `root` ends with a slash, and `parts` are the path of an object from there.
  void NoteObject(std::string root, const std::vector<std::string>& parts) {
    for (size_t i = 0; i + 1 < parts.size(); ++i) {
      if (const FolderLog* log = LogOfFile(parts[i], parts[i + 1])) logs_.emplace(root, log);
      root += parts[i] + "/";
    }
  }

  void NoteTaken(const std::string& uri) { taken_.emplace(uri.substr(0, uri.rfind('/') + 1)); }

  Status Check(bool takes_all) const {
    for (const auto& [root, log] : logs_) {
      const auto within = taken_.lower_bound(root);
      if (takes_all || (within != taken_.end() && within->starts_with(root)))
        return log->Refusal(root);
    }
    return Status::OK();
  }

 private:
  std::map<std::string, const FolderLog*> logs_;
  std::set<std::string> taken_;  // Folders.
};

// With its slash: the folder in which a glob starts.
size_t RootSizeOf(std::string_view path) {
  return path.rfind('/', path.find_first_of(kGlobSigns)) + 1;
}

std::vector<std::string> Glob(const std::string& pattern) {
  glob_t found{};
  glob(pattern.c_str(), GLOB_NOSORT, nullptr, &found);  // NOLINT(concurrency-mt-unsafe): no '~'
  const std::span paths(found.gl_pathv, found.gl_pathc);
  std::vector<std::string> matches(paths.begin(), paths.end());
  globfree(&found);
  return matches;
}

Status WalkLocal(const std::string& path, size_t root_size, int depth, const ListedVisitor& visit) {
  constexpr int kMostDepth = 32;
  struct stat status{};
  if (stat(path.c_str(), &status) != 0) {
    if (errno == ENOENT && !std::filesystem::is_symlink(path)) return Status::OK();  // Just gone.
    return InvalidInput("cannot open ", path, ": ", std::generic_category().message(errno));
  }
  if (!S_ISDIR(status.st_mode)) {
    const auto modified = std::chrono::seconds(status.st_mtim.tv_sec) +
                          std::chrono::milliseconds(status.st_mtim.tv_nsec / 1'000'000);
    return visit(
        {path, root_size, S_ISREG(status.st_mode) ? status.st_size : -1, TimePoint(modified)});
  }
  if (depth > kMostDepth) return InvalidInput(path, " is too deep; does a link lead in a circle?");
  std::error_code error;
  if (const FolderLog* log = LogOfLocalFolder(path)) return log->Refusal(path);
  for (std::filesystem::directory_iterator entry(path, error), end; !error && entry != end;
       entry.increment(error)) {
    if (IsHiddenName(entry->path().filename().native())) continue;
    ARROW_RETURN_NOT_OK(WalkLocal(entry->path(), root_size, depth + 1, visit));
  }
  if (!error || error == std::errc::no_such_file_or_directory) return Status::OK();
  return InvalidInput("cannot list ", path, ": ", error.message());
}

constexpr const char* kIcebergFolder = "metadata";
constexpr const char* kExportIt =
    "read it with an engine that knows its log, and give Weir the rows";

constexpr std::array<FolderLog, 4> kFolderLogs = {
    {{".hoodie", "a Hudi table", "read it with Weir, and pass its rows on as Arrow"},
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

bool IsGlob(std::string_view path) {
  return path.find_first_of(kGlobSigns) != std::string_view::npos;
}

std::string RootFolderOf(const std::string& path) {
  std::error_code error;
  const auto status = std::filesystem::status(path, error);
  if (IsGlob(path) && !std::filesystem::exists(status)) return path.substr(0, RootSizeOf(path));
  return std::filesystem::is_regular_file(status) ? path.substr(0, path.rfind('/') + 1) : path;
}

Result<std::pair<std::shared_ptr<Storage>, std::string>> InputPaths::Locate(
    const std::string& uri) {
  const size_t slash = std::min(uri.find('/', uri.find("://") + 3), uri.size());
  std::shared_ptr<Storage>& bucket = buckets_[uri.substr(0, slash)];
  if (bucket == nullptr) {
    ARROW_ASSIGN_OR_RAISE(bucket, Location(uri.substr(0, slash)).Open(setup_));
  }
  return std::pair(bucket, uri.substr(std::min(slash + 1, uri.size())));
}

Status InputPaths::CheckHasNoLog(const std::string& folder) {
  if (folders_without_log_.contains(folder)) return Status::OK();
  if (!Location(folder).is_local()) {
    ARROW_ASSIGN_OR_RAISE(const auto place, Locate(folder));
    if (const FolderLog* log = LogOfPrefix(*place.first, place.second)) return log->Refusal(folder);
    ARROW_RETURN_NOT_OK(CheckNotStopped());
    if (!place.second.empty()) ARROW_RETURN_NOT_OK(CheckHasNoLog(std::string(FolderOf(folder))));
  } else {
    std::error_code error;
    const auto real = std::filesystem::canonical(folder, error);
    if (error) return Status::OK();
    if (const FolderLog* log = LogOfLocalFolder(real)) return log->Refusal(real.native());
    if (real.has_relative_path()) ARROW_RETURN_NOT_OK(CheckHasNoLog(real.parent_path()));
  }
  folders_without_log_.insert(folder);
  return Status::OK();
}

Result<bool> InputPaths::ListObjects(const std::string& uri, const ListedVisitor& visit) {
  const size_t last = uri.find_last_not_of('/');
  const std::string root =
      IsGlob(uri) ? uri.substr(0, RootSizeOf(uri)) : uri.substr(0, last + 1) + "/";
  const std::string pattern = IsGlob(uri) ? uri.substr(root.size(), last + 1 - root.size()) : "";
  const size_t matched_parts = Split(pattern, '/').size();
  ARROW_ASSIGN_OR_RAISE(const auto place, Locate(root.substr(0, root.size() - 1)));
  const auto& [bucket, key] = place;
  bool exists = false;
  bool needs_look_above = false;
  ListedLogs logs;
  ListRequest request{.folder = key, .flat = true};
  do {
    ARROW_RETURN_NOT_OK(CheckNotStopped());
    ARROW_ASSIGN_OR_RAISE(const ListingPage page, bucket->ListPage(request));
    for (const FileEntry& entry : page.entries) {
      const std::vector<std::string> parts = Split(entry.name, '/');
      logs.NoteObject(root, parts);
      if (!pattern.empty() && fnmatch(pattern.c_str(), entry.name.c_str(),
                                      FNM_PATHNAME | FNM_PERIOD | FNM_LEADING_DIR) != 0)
        continue;
      exists = true;
      const auto within = std::span(parts).subspan(std::min(matched_parts, parts.size()));
      if (parts.empty() || std::ranges::any_of(within, IsHiddenName)) continue;
      ListedFile file{root + entry.name, root.size(), entry.size, entry.modified};
      logs.NoteTaken(file.path);
      needs_look_above |= MayBeFileOfTable(file);
      ARROW_RETURN_NOT_OK(visit(std::move(file)));
    }
    request.token = page.next_token;
  } while (!request.token.empty());
  ARROW_RETURN_NOT_OK(logs.Check(/*takes_all=*/pattern.empty()));
  if (needs_look_above && !key.empty())
    ARROW_RETURN_NOT_OK(CheckHasNoLog(std::string(FolderOf(root.substr(0, root.size() - 1)))));
  if (exists || key.empty() || uri.ends_with('/')) return exists;

  ARROW_ASSIGN_OR_RAISE(const auto object, Locate(uri));
  const auto file = bucket->Open(object.second);
  if (Is(ErrorKind::kNotFound, file.status())) return false;
  ARROW_RETURN_NOT_OK(file);
  ARROW_ASSIGN_OR_RAISE(const int64_t size, (*file)->GetSize());
  const ListedFile listed{uri, uri.rfind('/') + 1, size};
  if (MayBeFileOfTable(listed)) ARROW_RETURN_NOT_OK(CheckHasNoLog(std::string(FolderOf(uri))));
  ARROW_RETURN_NOT_OK(visit(listed));
  return true;
}

Result<bool> InputPaths::List(const std::string& path, const ListedVisitor& visit) {
  if (!Location(path).is_local()) return ListObjects(path, visit);
  std::string last_folder;
  const auto checked = [&](ListedFile file) {
    const std::string folder = file.path.substr(0, file.path.rfind('/') + 1) + ".";
    if (MayBeFileOfTable(file)) {
      ARROW_RETURN_NOT_OK(CheckHasNoLog(folder));
    } else if (file.size >= 0 && std::exchange(last_folder, folder) != folder) {
      ARROW_RETURN_NOT_OK(CheckIsNotOfStream(folder));
    }
    return visit(std::move(file));
  };
  std::error_code error;
  if (std::filesystem::exists(path, error)) {
    const size_t root_size = std::filesystem::is_directory(path, error)
                                 ? path.size() + (path.ends_with('/') ? 0 : 1)
                                 : path.rfind('/') + 1;
    ARROW_RETURN_NOT_OK(WalkLocal(path, root_size, 0, checked));
    return true;
  }
  const std::vector<std::string> matches = Glob(path);
  for (const std::string& match : matches)
    ARROW_RETURN_NOT_OK(WalkLocal(match, std::min(RootSizeOf(path), match.size()), 0, checked));
  return !matches.empty();
}

Result<InputFile::Opener> InputPaths::OpenerOf(const ListedFile& file) {
  if (!Location(file.path).is_local()) {
    ARROW_ASSIGN_OR_RAISE(auto place, Locate(file.path));
    return InputFile::Opener(
        [place = std::move(place)] { return place.first->Open(place.second); });
  }
  return InputFile::Opener(
      [path = file.path,
       pool = setup_.pool]() -> Result<std::shared_ptr<arrow::io::RandomAccessFile>> {
        auto opened = arrow::io::ReadableFile::Open(path, pool);
        if (opened.ok()) return WithReadsCounted(*opened);
        return InvalidInput("it cannot be opened: ",
                            std::generic_category().message(ErrnoFromStatus(opened.status())));
      });
}

Result<InputFiles> InputPaths::Expand(const std::vector<std::string>& paths) {
  if (std::ranges::count(paths, "-") > 1) return InvalidInput("'-' can be given only once");
  InputFiles files;
  for (const std::string& path : paths) {
    std::vector<ListedFile> listed;
    const auto keep = [&](ListedFile file) {
      listed.push_back(std::move(file));
      return Status::OK();
    };
    if (path == "-") listed.push_back({.path = path, .size = -1});
    ARROW_ASSIGN_OR_RAISE(const bool exists, path == "-" ? Result<bool>(true) : List(path, keep));
    if (!exists) return InvalidInput("there is no input file ", path);
    std::ranges::sort(listed, {}, &ListedFile::path);
    for (const ListedFile& file : listed) {
      ARROW_ASSIGN_OR_RAISE(InputFile::Opener open, OpenerOf(file));
      files.push_back(file.size < 0
                          ? InputFile::OfPipe(file.path)
                          : std::make_shared<InputFile>(file.path, file.size, std::move(open)));
    }
  }
  return files;
}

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

}  // namespace weir::input
