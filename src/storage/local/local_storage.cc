#include <arrow/io/file.h>
#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <set>

#include "base/arrow_internal.h"
#include "base/mutex.h"
#include "base/profile.h"
#include "base/random.h"
#include "storage/counted_file.h"
#include "storage/local/files.h"

namespace weir::inline storage {
namespace {

namespace fs = std::filesystem;

class DurableFile : public arrow::io::OutputStream {
 public:
  DurableFile(LocalFiles files, FileDescriptor file, fs::path path)
      : files_(std::move(files)), file_(std::move(file)), path_(std::move(path)) {}

  Status Write(const void* data, int64_t size) override {
    const char* next = static_cast<const char*>(data);
    for (const char* end = next + size; next < end;) {
      const ssize_t written = write(file_.fd(), next, end - next);
      if (written < 0 && errno != EINTR) return SystemError("write", path_);
      next += std::max<ssize_t>(written, 0);
    }
    position_ += size;
    CountTraffic({.bytes_written = size});
    return position_ - sent_to_disk_ >= kWriteBehindBytes ? Flush() : Status::OK();
  }

  // Keeping the disk busy all along leaves little for Close to wait for. Close sees any error.
  Status Flush() override {
    sync_file_range(file_.fd(), sent_to_disk_, position_ - sent_to_disk_, SYNC_FILE_RANGE_WRITE);
    sent_to_disk_ = position_;
    return Status::OK();
  }

  Status SyncContent() {
    if (fdatasync(file_.fd()) != 0) return SystemError("sync", path_);
    return At(path_.string(), file_.Close());
  }

  Status Close() override {
    if (closed()) return Status::OK();
    ARROW_RETURN_NOT_OK(SyncContent());
    return files_.SyncFolder(path_.parent_path());
  }

  Result<int64_t> Tell() const override { return position_; }
  bool closed() const override { return file_.closed(); }

 private:
  static constexpr int64_t kWriteBehindBytes = 4 << 20;

  LocalFiles files_;
  FileDescriptor file_;
  fs::path path_;
  int64_t position_ = 0;
  int64_t sent_to_disk_ = 0;
};

class LocalStorage : public Storage {
 public:
  LocalStorage(LocalFiles files, std::string root, StorageSetup setup)
      : files_(std::move(files)), root_(std::move(root)), setup_(std::move(setup)) {
    while (root_.size() > 1 && root_.ends_with('/')) root_.pop_back();
  }

  std::string Describe(const std::string& path) const override { return JoinPath(root_, path); }

  std::string UriOf(const std::string& path) const override {
    return JoinPath("file:" + fs::absolute(root_).lexically_normal().string(), path);
  }

  Result<ListingPage> ListPage(const ListRequest& request) override {
    const std::string& folder = request.folder;
    if (request.flat) return Unsupported("a file system has no flat listing");
    CountTraffic({.requests = 1});
    ListingPage page;
    const Result<PinnedPath> pinned = files_.Pin(Describe(folder));
    if (Is(ErrorKind::kNotFound, pinned.status())) return page;
    ARROW_RETURN_NOT_OK(pinned);
    // Unlike std::filesystem, this spares the kernel a walk of the whole path for each entry.
    const std::unique_ptr<DIR, int (*)(DIR*)> entries(opendir(pinned->c_str()), closedir);
    if (entries == nullptr) {
      if (errno == ENOENT || errno == ENOTDIR) return page;
      return SystemError("list", Describe(folder));
    }
    std::vector<FileEntry> named;
    while (true) {
      errno = 0;
      const dirent* entry = readdir(entries.get());  // NOLINT(concurrency-mt-unsafe)
      if (entry == nullptr) break;
      const std::string_view name = entry->d_name;
      if (name != "." && name != "..") named.push_back({std::string(name)});
    }
    if (errno != 0) return SystemError("list", Describe(folder));
    if (request.sift) request.sift(named);
    for (FileEntry& entry : named) {
      struct stat info{};
      if (fstatat(dirfd(entries.get()), entry.name.c_str(), &info, 0) != 0) {
        if (errno == ENOENT) continue;  // Deleted since it was listed.
        return SystemError("examine", fs::path(Describe(folder)) / entry.name);
      }
      const std::chrono::milliseconds modified((info.st_mtim.tv_sec * 1000) +
                                               (info.st_mtim.tv_nsec / 1'000'000));
      page.entries.push_back(
          {std::move(entry.name), S_ISDIR(info.st_mode), info.st_size, TimePoint(modified)});
    }
    return page;
  }

  Result<std::shared_ptr<arrow::io::RandomAccessFile>> Open(const std::string& path) override {
    ARROW_ASSIGN_OR_RAISE(FileDescriptor file, files_.Open(Describe(path)));
    return arrow::io::ReadableFile::Open(file.Detach(), setup_.pool).Map(WithReadsCounted);
  }

  Result<std::shared_ptr<arrow::io::OutputStream>> Create(const std::string& path) override {
    return CreateFile(Describe(path));
  }

  Result<bool> PutIfAbsent(const std::string& path, std::string_view content) override {
    const fs::path target = Describe(path);
    ARROW_ASSIGN_OR_RAISE(const bool created,
                          content.empty() ? CreateEmpty(target) : Stage(target, content, link));
    if (created) ARROW_RETURN_NOT_OK(files_.SyncFolder(target.parent_path()));
    ARROW_RETURN_NOT_OK(SyncFoldersAbove(path));
    return created;
  }

  Status Put(const std::string& path, std::string_view content) override {
    const fs::path target = Describe(path);
    ARROW_RETURN_NOT_OK(files_.UnlinkChecksumOf(target));
    ARROW_RETURN_NOT_OK(Stage(target, content, rename));
    // Hadoop may just have replaced the file too.
    ARROW_RETURN_NOT_OK(files_.UnlinkChecksumOf(target));
    ARROW_RETURN_NOT_OK(files_.SyncFolder(target.parent_path()));
    return SyncFoldersAbove(path);
  }

  Status Delete(const std::vector<std::string>& paths) override {
    CountTraffic({.requests = std::ssize(paths)});
    std::set<std::string_view> folders;
    for (const std::string& path : paths) {
      ARROW_RETURN_NOT_OK(files_.UnlinkWithChecksum(Describe(path)));
      folders.insert(FolderOf(path));
    }
    for (const std::string_view folder : folders) {
      const Status status = files_.SyncFolder(Describe(std::string(folder)));
      if (!Is(ErrorKind::kNotFound, status)) ARROW_RETURN_NOT_OK(status);
    }
    return Status::OK();
  }

  Status DeleteTree(const std::string& folder) override {
    CountTraffic({.requests = 1});
    const Result<PinnedPath> pinned = files_.PinName(Describe(folder));
    if (Is(ErrorKind::kNotFound, pinned.status())) return Status::OK();
    ARROW_RETURN_NOT_OK(pinned);
    std::error_code error;
    fs::remove_all(pinned->path, error);                                     // It follows no link.
    if (error == std::errc::no_such_file_or_directory) return Status::OK();  // Another is at it.
    return error ? SystemError("delete", Describe(folder), error.value()) : Status::OK();
  }

  Result<std::unique_ptr<DiskFile>> OnDisk(const std::string& path) override {
    return MakeDiskFile(files_, Describe(path));
  }

 private:
  Result<std::shared_ptr<DurableFile>> CreateFile(const fs::path& path) const {
    CountTraffic({.requests = 1});
    ARROW_RETURN_NOT_OK(files_.MakeFoldersFor(path));
    ARROW_ASSIGN_OR_RAISE(FileDescriptor file, files_.CreateExclusively(path));
    if (file.closed()) return SystemError("create", path, EEXIST);
    return std::make_shared<DurableFile>(files_, std::move(file), path);
  }

  Result<bool> CreateEmpty(const fs::path& target) const {
    CountTraffic({.requests = 1});
    ARROW_RETURN_NOT_OK(files_.MakeFoldersFor(target));
    ARROW_ASSIGN_OR_RAISE(const FileDescriptor file, files_.CreateExclusively(target));
    return !file.closed();
  }

  Result<bool> Stage(const fs::path& target, std::string_view content,
                     int (*publish)(const char*, const char*)) {
    const fs::path staged = Describe(JoinPath(setup_.staging_folder, random_.NextUuid()));
    Result<bool> created = [&]() -> Result<bool> {
      ARROW_ASSIGN_OR_RAISE(const auto file, CreateFile(staged));
      ARROW_RETURN_NOT_OK(file->Write(content.data(), std::ssize(content)));
      ARROW_RETURN_NOT_OK(file->SyncContent());
      ARROW_RETURN_NOT_OK(files_.MakeFoldersFor(target));
      return files_.Name(publish, staged, target);
    }();
    std::ignore = files_.Unlink(staged);
    return created;
  }

  // Another process may have made one of the path's folders, and died before it had synced that.
  Status SyncFoldersAbove(std::string_view path) {
    if (path.starts_with(setup_.transient_folder + "/")) return Status::OK();
    const MutexLock lock(mutex_);
    for (auto folder = FolderOf(path); !folder.empty(); folder = FolderOf(folder)) {
      if (durable_folders_.contains(folder)) continue;
      ARROW_RETURN_NOT_OK(files_.SyncFolder(Describe(std::string(FolderOf(folder)))));
      durable_folders_.emplace(folder);
    }
    return Status::OK();
  }

  Mutex mutex_;
  std::set<std::string, std::less<>> durable_folders_ GUARDED_BY(mutex_);
  LocalFiles files_;
  std::string root_;
  StorageSetup setup_;
  Random random_;
};

}  // namespace

std::shared_ptr<Storage> MakeLocalStorage(LocalFiles files, std::string root,
                                          const StorageSetup& setup) {
  return std::make_shared<LocalStorage>(std::move(files), std::move(root), setup);
}

}  // namespace weir::inline storage
