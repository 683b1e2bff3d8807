#include "storage/confined_storage.h"

#include <algorithm>

#include "base/text.h"

namespace weir {
namespace {

class ConfinedStorage : public Storage {
 public:
  ConfinedStorage(std::shared_ptr<Storage> inner, std::string root)
      : inner_(std::move(inner)), root_(std::move(root)) {}

  std::string Describe(const std::string& path) const override { return inner_->Describe(path); }
  std::string UriOf(const std::string& path) const override { return inner_->UriOf(path); }
  bool is_object_store() const override { return inner_->is_object_store(); }
  int64_t upload_bytes() const override { return inner_->upload_bytes(); }

  Result<ListingPage> ListPage(const ListRequest& request) override {
    ARROW_RETURN_NOT_OK(Check(request.folder));
    return inner_->ListPage(request);
  }

  Result<std::shared_ptr<arrow::io::RandomAccessFile>> Open(const std::string& path) override {
    ARROW_RETURN_NOT_OK(Check(path));
    return inner_->Open(path);
  }

  Result<std::shared_ptr<arrow::io::OutputStream>> Create(const std::string& path) override {
    ARROW_RETURN_NOT_OK(Check(path));
    return inner_->Create(path);
  }

  Result<bool> PutIfAbsent(const std::string& path, std::string_view content) override {
    ARROW_RETURN_NOT_OK(Check(path));
    return inner_->PutIfAbsent(path, content);
  }

  Status Put(const std::string& path, std::string_view content) override {
    ARROW_RETURN_NOT_OK(Check(path));
    return inner_->Put(path, content);
  }

  Status Delete(const std::vector<std::string>& paths) override {
    for (const std::string& path : paths) ARROW_RETURN_NOT_OK(Check(path));
    return inner_->Delete(paths);
  }

  Status DeleteTree(const std::string& folder) override {
    ARROW_RETURN_NOT_OK(Check(folder));
    return inner_->DeleteTree(folder);
  }

  Result<std::unique_ptr<StorageLock>> Lock(const Concurrency& options) override {
    return inner_->Lock(options);
  }

  Result<std::unique_ptr<LifeSign>> ShowLife(const std::string& path) override {
    ARROW_RETURN_NOT_OK(Check(path));
    return inner_->ShowLife(path);
  }

  SignHolder HolderOf(const std::string& path) override {
    return Check(path).ok() ? inner_->HolderOf(path) : SignHolder::kUnknown;
  }

 private:
  Status Check(const std::string& path) const {
    const std::vector<std::string> parts = Split(path, '/');
    if (std::ranges::count(parts, "..") == 0 && path.find('\0') == std::string::npos)
      return Status::OK();
    return Unsupported(Describe(path), " leads out of ", root_, ", so it is not served");
  }

  std::shared_ptr<Storage> inner_;
  std::string root_;
};

}  // namespace

std::shared_ptr<Storage> Confine(std::shared_ptr<Storage> storage, std::string root) {
  return std::make_shared<ConfinedStorage>(std::move(storage), std::move(root));
}

}  // namespace weir
