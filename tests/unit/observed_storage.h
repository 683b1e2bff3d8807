#pragma once

#include <functional>
#include <map>

#include "base/mutex.h"
#include "storage/storage.h"

namespace weir::test {

// Counts the calls that go to a real storage, and lets a test step in before each.
class ObservedStorage : public Storage {
 public:
  explicit ObservedStorage(std::shared_ptr<Storage> real) : real_(std::move(real)) {}

  // Gets the method's name and the path. If it fails, so does the call. It is also asked, with
  // "PutDone", after a put has taken effect, with "Write" and "Close" for open files, and for each
  // path of a Delete; with "Lock" as the lock is taken, and with "Beat" as a heartbeat starts. It
  // is called by one thread at a time.
  std::function<Status(const std::string&, const std::string&)> before_call;
  // Asked for each PutIfAbsent. If true, the request is sent twice, and the first answer lost.
  std::function<bool(const std::string&)> repeats_put;

  // The paths of the calls to `method` since the last Forget.
  std::vector<std::string> Paths(const std::string& method) const;
  void Forget();
  Status Observe(const std::string& method, const std::string& path);

  std::string Describe(const std::string& path) const override { return real_->Describe(path); }
  Result<ListingPage> ListPage(const ListRequest& request) override;
  Result<std::shared_ptr<arrow::io::RandomAccessFile>> Open(const std::string& path) override;
  Result<std::shared_ptr<arrow::io::OutputStream>> Create(const std::string& path) override;
  Result<bool> PutIfAbsent(const std::string& path, std::string_view content) override;
  Status Put(const std::string& path, std::string_view content) override;
  Status Delete(const std::vector<std::string>& paths) override;
  Status DeleteTree(const std::string& folder) override;
  Result<std::unique_ptr<DiskFile>> OnDisk(const std::string& path) override;

 private:
  std::shared_ptr<Storage> real_;
  mutable Mutex mutex_;
  std::multimap<std::string, std::string> calls_ GUARDED_BY(mutex_);
};

}  // namespace weir::test
