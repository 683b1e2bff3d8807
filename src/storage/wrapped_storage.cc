#include "storage/wrapped_storage.h"

#include <algorithm>

#include "base/text.h"

namespace weir::inline storage {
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

  Result<std::unique_ptr<HeartbeatFile>> StartHeartbeat(const std::string& path) override {
    ARROW_RETURN_NOT_OK(Check(path));
    return inner_->StartHeartbeat(path);
  }

  HeartbeatOwner OwnerOfHeartbeat(const std::string& path) override {
    return Check(path).ok() ? inner_->OwnerOfHeartbeat(path) : HeartbeatOwner::kUnknown;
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

namespace {

class SubfolderStorage : public Storage {
 public:
  SubfolderStorage(std::shared_ptr<Storage> outer, std::string folder)
      : outer_(std::move(outer)), folder_(std::move(folder)) {}

  std::string Describe(const std::string& path) const override {
    return outer_->Describe(In(path));
  }
  std::string UriOf(const std::string& path) const override { return outer_->UriOf(In(path)); }
  bool is_object_store() const override { return outer_->is_object_store(); }
  int64_t upload_bytes() const override { return outer_->upload_bytes(); }

  Result<ListingPage> ListPage(const ListRequest& request) override {
    ListRequest moved = request;
    moved.folder = In(request.folder);
    return outer_->ListPage(moved);
  }

  Result<std::shared_ptr<arrow::io::RandomAccessFile>> Open(const std::string& path) override {
    return outer_->Open(In(path));
  }

  Result<std::shared_ptr<arrow::io::OutputStream>> Create(const std::string& path) override {
    return outer_->Create(In(path));
  }

  Result<bool> PutIfAbsent(const std::string& path, std::string_view content) override {
    return outer_->PutIfAbsent(In(path), content);
  }

  Status Put(const std::string& path, std::string_view content) override {
    return outer_->Put(In(path), content);
  }

  Status Delete(const std::vector<std::string>& paths) override {
    std::vector<std::string> moved;
    moved.reserve(paths.size());
    for (const std::string& path : paths) moved.push_back(In(path));
    return outer_->Delete(moved);
  }

  Status DeleteTree(const std::string& folder) override { return outer_->DeleteTree(In(folder)); }

  Result<std::unique_ptr<StorageLock>> Lock(const Concurrency& options) override {
    return outer_->Lock(options);
  }

  Result<std::unique_ptr<HeartbeatFile>> StartHeartbeat(const std::string& path) override {
    return outer_->StartHeartbeat(In(path));
  }

  HeartbeatOwner OwnerOfHeartbeat(const std::string& path) override {
    return outer_->OwnerOfHeartbeat(In(path));
  }

 private:
  std::string In(const std::string& path) const { return JoinPath(folder_, path); }

  std::shared_ptr<Storage> outer_;
  std::string folder_;
};

}  // namespace

std::shared_ptr<Storage> Subfolder(std::shared_ptr<Storage> outer, std::string folder) {
  return std::make_shared<SubfolderStorage>(std::move(outer), std::move(folder));
}

}  // namespace weir::inline storage
