#include "storage/subfolder.h"

namespace weir {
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

  Result<std::unique_ptr<LifeSign>> ShowLife(const std::string& path) override {
    return outer_->ShowLife(In(path));
  }

  SignHolder HolderOf(const std::string& path) override { return outer_->HolderOf(In(path)); }

 private:
  std::string In(const std::string& path) const { return JoinPath(folder_, path); }

  std::shared_ptr<Storage> outer_;
  std::string folder_;
};

}  // namespace

std::shared_ptr<Storage> Subfolder(std::shared_ptr<Storage> outer, std::string folder) {
  return std::make_shared<SubfolderStorage>(std::move(outer), std::move(folder));
}

}  // namespace weir
