#include "storage/early_answers.h"

#include <map>

#include "base/mutex.h"
#include "storage/wrapped_storage.h"

namespace weir::inline storage {
namespace {

class EarlyAnswers : public WrappedStorage {
 public:
  using File = Result<std::shared_ptr<arrow::io::RandomAccessFile>>;

  explicit EarlyAnswers(std::shared_ptr<Storage> real) : WrappedStorage(std::move(real), "", "") {}

  // A failure is kept too, since the request has had all of its attempts.
  void AskForFile(const std::string& path, bool is_optional) {
    File file = WrappedStorage::Open(path);
    const MutexLock lock(mutex_);
    if (is_optional || !Is(ErrorKind::kNotFound, file.status()))
      files_.emplace(path, std::move(file));
  }

  void AskForFolder(const std::string& folder) {
    Result<ListingPage> page = WrappedStorage::ListPage({folder});
    const MutexLock lock(mutex_);
    listings_.emplace(folder, std::move(page));
  }

  Result<ListingPage> ListPage(const ListRequest& request) override {
    MutexLock lock(mutex_);
    if (!request.flat && request.token.empty() && request.after.empty()) {
      if (auto early = listings_.extract(request.folder)) return std::move(early.mapped());
    }
    lock.unlock();
    return WrappedStorage::ListPage(request);
  }

  File Open(const std::string& path) override { return OpenWith(path, {}); }

  File OpenWith(const std::string& path, const OpenHints& hints) override {
    MutexLock lock(mutex_);
    if (const auto early = files_.find(path); early != files_.end()) return early->second;
    lock.unlock();
    return WrappedStorage::OpenWith(path, hints);
  }

 private:
  Mutex mutex_;
  std::map<std::string, File> files_ GUARDED_BY(mutex_);
  std::map<std::string, Result<ListingPage>> listings_ GUARDED_BY(mutex_);
};

}  // namespace

std::shared_ptr<Storage> AskEarly(std::shared_ptr<Storage> real, const ExpectedRequests& expected,
                                  Executor& fetcher) {
  if (!real->is_object_store()) return real;
  auto early = std::make_shared<EarlyAnswers>(std::move(real));
  std::vector<std::function<void()>> requests;
  requests.reserve(expected.files.size() + expected.optional_files.size() +
                   expected.folders.size());
  for (const std::string& path : expected.files)
    requests.emplace_back([&] { early->AskForFile(path, false); });
  for (const std::string& path : expected.optional_files)
    requests.emplace_back([&] { early->AskForFile(path, true); });
  for (const std::string& folder : expected.folders)
    requests.emplace_back([&] { early->AskForFolder(folder); });
  // What has not been asked for now will be when it is needed.
  std::ignore = fetcher.ParallelFor(requests.size(), [&](size_t i) {
    requests[i]();
    return Status::OK();
  });
  return early;
}

}  // namespace weir::inline storage
