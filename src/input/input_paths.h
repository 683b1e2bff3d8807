#pragma once

#include <functional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "base/errors.h"
#include "config/context.h"
#include "input/input_file.h"
#include "input/text/text_input.h"
#include "storage/location.h"

namespace weir::input {

struct ListedFile {
  std::string path;      // Local, or the URI of an object.
  size_t root_size = 0;  // How much of that is the folder that was listed, with its slash.
  int64_t size = 0;      // -1 for a pipe.
  TimePoint modified;

  std::string_view relative() const { return std::string_view(path).substr(root_size); }
};

// Finds and opens input files, locally and in object stores. For one thread at a time.
class InputPaths {
 public:
  InputPaths(const Context& context, StorageOptions options)
      : setup_{context.pool(), std::move(options)} {}

  // Visits, in no particular order, the files that a file's name, a folder or a glob stands for.
  // Within a folder it goes into subfolders, and skips hidden names. It refuses the files of a
  // table, perhaps after some visits. Returns whether there is anything by that name, if only an
  // empty folder.
  Result<bool> List(const std::string& path, const std::function<Status(ListedFile)>& visit);

  Result<InputFile::Opener> OpenerOf(const ListedFile& file);

  // The files of each path in name order, where "-" is standard input.
  Result<InputFiles> Expand(const std::vector<std::string>& paths);

 private:
  // The bucket of a URI, and the key in it.
  Result<std::pair<std::shared_ptr<Storage>, std::string>> Locate(const std::string& uri);
  Result<bool> ListObjects(const std::string& uri, const std::function<Status(ListedFile)>& visit);
  // Fails if the folder, or one above it, has a FolderLog.
  Status CheckHasNoLog(const std::string& folder);

  StorageSetup setup_;
  std::map<std::string, std::shared_ptr<Storage>> buckets_;
  std::set<std::string> folders_without_log_;
};

bool IsGlob(std::string_view path);

// The folder that the relative names of a path's files start from.
std::string RootFolderOf(const std::string& path);

// Folders whose own log says which of their files and rows count: the tables of Hudi, Delta Lake
// and Iceberg, and the output of a Spark stream. Their files also hold rows that are gone.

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

using FileFinder = std::function<Result<InputFiles>(const Context&, const InputExpectation&)>;

// The rows of files of any formats, in the order of the files. `find` is called when it starts.
std::shared_ptr<RowSource> MakeFileSource(FileFinder find, InputOptions options,
                                          TextHooks hooks = {});

}  // namespace weir::input
