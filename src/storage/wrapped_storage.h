#pragma once

#include <algorithm>

#include "base/text.h"
#include "storage/disk_file.h"
#include "storage/storage.h"

namespace weir::inline storage {

// Passes each call on, for a path below `folder`. If it is `confined_to` a root, it refuses paths
// that lead out.
class WrappedStorage : public Storage {
 public:
  WrappedStorage(std::shared_ptr<Storage> real, std::string folder, std::string confined_to)
      : real_(std::move(real)), folder_(std::move(folder)), confined_to_(std::move(confined_to)) {}

  std::string Describe(const std::string& path) const override { return real_->Describe(In(path)); }
  std::string UriOf(const std::string& path) const override { return real_->UriOf(In(path)); }
  StoredObject InStore(const std::string& path) const override { return real_->InStore(In(path)); }
  bool is_object_store() const override { return real_->is_object_store(); }
  int64_t upload_bytes() const override { return real_->upload_bytes(); }

  Result<ListingPage> ListPage(const ListRequest& request) override {
    ARROW_RETURN_NOT_OK(Check(request.folder));
    ListRequest moved = request;
    moved.folder = In(request.folder);
    return real_->ListPage(moved);
  }

  Result<std::shared_ptr<arrow::io::RandomAccessFile>> Open(const std::string& path) override {
    ARROW_RETURN_NOT_OK(Check(path));
    return real_->Open(In(path));
  }

  Result<std::shared_ptr<arrow::io::RandomAccessFile>> OpenWith(const std::string& path,
                                                                const OpenHints& hints) override {
    ARROW_RETURN_NOT_OK(Check(path));
    return real_->OpenWith(In(path), hints);
  }
  Result<std::shared_ptr<arrow::io::OutputStream>> Create(const std::string& path) override {
    ARROW_RETURN_NOT_OK(Check(path));
    return real_->Create(In(path));
  }

  Result<bool> PutIfAbsent(const std::string& path, std::string_view content) override {
    ARROW_RETURN_NOT_OK(Check(path));
    return real_->PutIfAbsent(In(path), content);
  }

  Status Put(const std::string& path, std::string_view content) override {
    ARROW_RETURN_NOT_OK(Check(path));
    return real_->Put(In(path), content);
  }

  Status DeleteTree(const std::string& path) override {
    ARROW_RETURN_NOT_OK(Check(path));
    return real_->DeleteTree(In(path));
  }

  Result<std::unique_ptr<DiskFile>> OnDisk(const std::string& path) override {
    ARROW_RETURN_NOT_OK(Check(path));
    return real_->OnDisk(In(path));
  }

  Status Delete(const std::vector<std::string>& paths) override {
    std::vector<std::string> moved = paths;
    for (std::string& path : moved) {
      ARROW_RETURN_NOT_OK(Check(path));
      path = In(path);
    }
    return real_->Delete(moved);
  }

 private:
  std::string In(const std::string& path) const { return JoinPath(folder_, path); }

  Status Check(const std::string& path) const {
    if (confined_to_.empty() ||
        (std::ranges::count(Split(path, '/'), "..") == 0 && path.find('\0') == std::string::npos))
      return Status::OK();
    return Unsupported(Describe(path), " leads out of ", confined_to_, ", so it is not served");
  }

  std::shared_ptr<Storage> real_;
  std::string folder_;
  std::string confined_to_;  // Empty if any path will do.
};

}  // namespace weir::inline storage
