#pragma once

#include <set>

#include "ingest/input_file.h"
#include "storage/context.h"
#include "storage/s3_options.h"

namespace weir {

struct ListedFile {
  std::string path;      // Local, or an s3:// URI.
  size_t root_size = 0;  // How much of that is the folder that was listed, with its slash.
  int64_t size = 0;      // -1 for a pipe.
  TimePoint modified;

  std::string_view relative() const { return std::string_view(path).substr(root_size); }
};

// Finds and opens input files, locally and on S3. For one thread at a time.
class InputPaths {
 public:
  InputPaths(const Context& context, StorageOptions options)
      : clock_(context.clock), pool_(context.pool()), options_(std::move(options)) {}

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
  // Of a folder, and of those above it.
  Status CheckHasNoLog(const std::string& folder);

  std::shared_ptr<Clock> clock_;
  arrow::MemoryPool* pool_;
  StorageOptions options_;
  std::map<std::string, std::shared_ptr<Storage>> buckets_;
  std::set<std::string> folders_without_log_;
};

bool IsGlob(std::string_view path);

// The folder that the relative names of a path's files start from.
std::string RootFolderOf(const std::string& path);

}  // namespace weir
