#include "observed_storage.h"

#include <arrow/io/interfaces.h>

#include "storage/disk_file.h"

namespace weir::test {
namespace {

class ObservedFile : public arrow::io::OutputStream {
 public:
  ObservedFile(std::shared_ptr<OutputStream> real, ObservedStorage& storage, std::string path)
      : real_(std::move(real)), storage_(storage), path_(std::move(path)) {}

  Status Write(const void* data, int64_t size) override {
    ARROW_RETURN_NOT_OK(storage_.Observe("Write", path_));
    return real_->Write(data, size);
  }

  Status Close() override {
    ARROW_RETURN_NOT_OK(storage_.Observe("Close", path_));
    return real_->Close();
  }

  Result<int64_t> Tell() const override { return real_->Tell(); }
  bool closed() const override { return real_->closed(); }

 private:
  std::shared_ptr<OutputStream> real_;
  ObservedStorage& storage_;
  std::string path_;
};

}  // namespace

std::vector<std::string> ObservedStorage::Paths(const std::string& method) const {
  const MutexLock lock(mutex_);
  std::vector<std::string> paths;
  for (auto [call, end] = calls_.equal_range(method); call != end; ++call) {
    paths.push_back(call->second);
  }
  return paths;
}

void ObservedStorage::Forget() {
  const MutexLock lock(mutex_);
  calls_.clear();
}

Status ObservedStorage::Observe(const std::string& method, const std::string& path) {
  const MutexLock lock(mutex_);
  calls_.emplace(method, path);
  return before_call ? before_call(method, path) : Status::OK();
}

Result<ListingPage> ObservedStorage::ListPage(const ListRequest& request) {
  ARROW_RETURN_NOT_OK(Observe("List", request.folder));
  return real_->ListPage(request);
}

Result<std::shared_ptr<arrow::io::RandomAccessFile>> ObservedStorage::Open(
    const std::string& path) {
  ARROW_RETURN_NOT_OK(Observe("Open", path));
  return real_->Open(path);
}

Result<std::shared_ptr<arrow::io::OutputStream>> ObservedStorage::Create(const std::string& path) {
  ARROW_RETURN_NOT_OK(Observe("Create", path));
  ARROW_ASSIGN_OR_RAISE(auto file, real_->Create(path));
  return std::make_shared<ObservedFile>(std::move(file), *this, path);
}

Result<bool> ObservedStorage::PutIfAbsent(const std::string& path, std::string_view content) {
  ARROW_RETURN_NOT_OK(Observe("Put", path));
  if (repeats_put && repeats_put(path)) ARROW_RETURN_NOT_OK(real_->PutIfAbsent(path, content));
  ARROW_ASSIGN_OR_RAISE(const bool created, real_->PutIfAbsent(path, content));
  ARROW_RETURN_NOT_OK(Observe("PutDone", path));
  return created;
}

Status ObservedStorage::Put(const std::string& path, std::string_view content) {
  ARROW_RETURN_NOT_OK(Observe("Put", path));
  ARROW_RETURN_NOT_OK(real_->Put(path, content));
  return Observe("PutDone", path);
}

// The last first, since no caller may rely on the order.
Status ObservedStorage::Delete(const std::vector<std::string>& paths) {
  for (auto path = paths.rbegin(); path != paths.rend(); ++path) {
    const Status status = Observe("Delete", *path);
    if (!status.ok()) return status & real_->Delete({paths.rbegin(), path});
  }
  return real_->Delete(paths);
}

Status ObservedStorage::DeleteTree(const std::string& folder) {
  ARROW_RETURN_NOT_OK(Observe("DeleteTree", folder));
  return real_->DeleteTree(folder);
}

Result<std::unique_ptr<DiskFile>> ObservedStorage::OnDisk(const std::string& path) {
  if (path == ".hoodie") ARROW_RETURN_NOT_OK(Observe("Lock", path));
  if (path.ends_with("/new_heartbeat")) ARROW_RETURN_NOT_OK(Observe("Beat", path));
  return real_->OnDisk(path);
}

}  // namespace weir::test
