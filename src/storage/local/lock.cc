#include <arrow/util/io_util.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>

#include "base/ticker.h"
#include "config/options.h"
#include "storage/local/files.h"
#include "storage/lock_wait.h"

namespace weir::inline storage {
namespace {

using arrow::internal::FileDescriptor;

// The content of a lock or heartbeat file whose holder also has an flock.
constexpr std::string_view kOwnMark = "weir\n";

// The lock files are links to this one, so that they appear whole, even on a full disk.
constexpr const char* kLockToken = ".hoodie/weir/lock";
constexpr const char* kNewSign = ".hoodie/weir/new_heartbeat";
// Hudi's provider uses the first by default, and the second where Hudi has chosen it by itself.
constexpr std::array kLockFiles = {".hoodie/lock", ".hoodie/.aux/lock"};

// Closed if it cannot be opened.
FileDescriptor OpenToRead(const LocalFiles& files, const std::string& file) {
  return files.Open(file).ValueOr(FileDescriptor());
}

bool HasOwnMark(const FileDescriptor& file) {
  std::array<char, kOwnMark.size() + 1> content{};
  const ssize_t size = file.closed() ? 0 : pread(file.fd(), content.data(), content.size(), 0);
  return size > 0 && std::string_view(content.data(), size) == kOwnMark;
}

class LocalLock : public StorageLock {
 public:
  LocalLock(Storage& storage, LocalFiles files, const Concurrency& options)
      : storage_(storage),
        files_(std::move(files)),
        options_(options),
        token_(storage.Describe(kLockToken)) {}

  ~LocalLock() override {
    renewal_.reset();
    for (const std::string& file : linked_) {
      if (HasOwnMark(OpenToRead(files_, file))) std::ignore = files_.Unlink(file);
    }
    // Closing is not enough if the process has forked meanwhile.
    if (!folder_.closed()) flock(folder_.fd(), LOCK_UN);
  }

  Status Take() {
    LockWait wait(options_, std::chrono::milliseconds(20));
    const std::string folder = storage_.Describe(".hoodie");
    ARROW_RETURN_NOT_OK(files_.MakeFoldersFor(token_));
    ARROW_ASSIGN_OR_RAISE(folder_, files_.Open(folder, "lock"));
    while (flock(folder_.fd(), LOCK_EX | LOCK_NB) != 0) {
      if (errno != EWOULDBLOCK) return SystemError("lock", folder);
      ARROW_RETURN_NOT_OK(wait.For("another Weir writer holds the lock on " + folder));
    }
    if (!HasOwnMark(OpenToRead(files_, token_)))
      ARROW_RETURN_NOT_OK(storage_.Put(kLockToken, kOwnMark));
    for (const char* path : kLockFiles) ARROW_RETURN_NOT_OK(Link(storage_.Describe(path), wait));
    // Hudi's shortest expiry is a minute.
    renewal_.emplace(std::chrono::seconds(10), [this] { return Touch(); });
    return Status::OK();
  }

  Status CheckHeld() const override {
    for (const std::string& file : linked_) {
      if (!HasOwnMark(OpenToRead(files_, file)))
        return Conflict("another writer has broken the lock ", file);
    }
    return Status::OK();
  }

 private:
  Status Touch() const {
    ARROW_ASSIGN_OR_RAISE(const PinnedPath token, files_.Pin(token_));
    return utimensat(AT_FDCWD, token.c_str(), nullptr, 0) == 0 ? Status::OK()
                                                               : SystemError("touch", token_);
  }

  Status Link(const std::string& file, LockWait& wait) {
    ARROW_RETURN_NOT_OK(files_.MakeFoldersFor(file));
    while (true) {
      ARROW_RETURN_NOT_OK(Touch());
      ARROW_ASSIGN_OR_RAISE(const bool is_linked, files_.Name(link, token_, file));
      if (is_linked) break;
      ARROW_RETURN_NOT_OK(IsAbandoned(file) ? files_.UnlinkWithChecksum(file)
                                            : wait.For("another engine holds the lock " + file));
    }
    linked_.push_back(file);
    return Status::OK();
  }

  // A holder of our own would have the flock that we have.
  bool IsAbandoned(const std::string& file) const {
    const FileDescriptor found = OpenToRead(files_, file);
    if (HasOwnMark(found)) return true;
    const std::chrono::minutes expiry(options_.lock_file_expiry_minutes);
    struct stat info{};
    return expiry.count() > 0 && !found.closed() && fstat(found.fd(), &info) == 0 &&
           std::chrono::system_clock::from_time_t(info.st_mtime) + expiry <
               std::chrono::system_clock::now();
  }

  Storage& storage_;
  LocalFiles files_;
  Concurrency options_;
  std::string token_;
  FileDescriptor folder_;
  std::vector<std::string> linked_;
  std::optional<Ticker> renewal_;
};

struct LockedFile : HeartbeatFile {
  std::string path;
  FileDescriptor file;

  LockedFile() = default;
  ~LockedFile() override {
    if (!file.closed()) flock(file.fd(), LOCK_UN);
  }
  LockedFile(const LockedFile&) = delete;
  LockedFile& operator=(const LockedFile&) = delete;

  Status Renew() override {
    return futimens(file.fd(), nullptr) == 0 ? Status::OK() : SystemError("touch", path);
  }
};

}  // namespace

Result<std::unique_ptr<StorageLock>> LockLocalTable(Storage& storage, const LocalFiles& files,
                                                    const Concurrency& options) {
  auto lock = std::make_unique<LocalLock>(storage, files, options);
  ARROW_RETURN_NOT_OK(lock->Take());
  return lock;
}

Result<std::unique_ptr<HeartbeatFile>> ShowLifeInFile(const Storage& storage,
                                                      const LocalFiles& files,
                                                      const std::string& path) {
  auto sign = std::make_unique<LockedFile>();
  sign->path = storage.Describe(path);
  // It gets its name last, or a kill could leave one that looks like Hudi's.
  const std::string staged = storage.Describe(kNewSign);
  ARROW_RETURN_NOT_OK(files.MakeFoldersFor(sign->path) & files.UnlinkChecksumOf(sign->path) &
                      files.UnlinkWithChecksum(staged));
  ARROW_ASSIGN_OR_RAISE(sign->file, files.CreateExclusively(staged));
  if (!sign->file.closed()) errno = ENOSPC;  // A short write sets none.
  const bool is_written =
      !sign->file.closed() && flock(sign->file.fd(), LOCK_EX) == 0 &&
      write(sign->file.fd(), kOwnMark.data(), kOwnMark.size()) == std::ssize(kOwnMark);
  const Status status = is_written ? files.Name(rename, staged, sign->path).status()
                                   : SystemError("create", sign->path);
  if (status.ok()) return sign;
  std::ignore = files.Unlink(staged);
  return status;
}

HeartbeatOwner HolderOfFile(const LocalFiles& files, const std::string& file) {
  const FileDescriptor found = OpenToRead(files, file);
  if (!HasOwnMark(found)) return HeartbeatOwner::kUnknown;
  if (flock(found.fd(), LOCK_SH | LOCK_NB) == 0) return HeartbeatOwner::kEnded;
  return errno == EWOULDBLOCK ? HeartbeatOwner::kAlive : HeartbeatOwner::kUnknown;
}

}  // namespace weir::inline storage
