#include "storage/storage.h"

#include <arrow/io/interfaces.h>

#include <algorithm>

#include "base/text.h"

namespace weir::inline storage {
namespace {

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

}  // namespace

Result<std::vector<FileEntry>> Storage::List(const std::string& folder) {
  std::vector<FileEntry> entries;
  ListRequest request{.folder = folder};
  do {
    ARROW_ASSIGN_OR_RAISE(ListingPage page, ListPage(request));
    std::ranges::move(page.entries, std::back_inserter(entries));
    request.token = std::move(page.next_token);
  } while (!request.token.empty());
  std::ranges::sort(entries, {}, &FileEntry::name);
  return entries;
}

std::string JoinPath(std::string_view folder, std::string_view name) {
  std::string path(folder);
  if (!folder.empty() && !name.empty()) path += '/';
  return path += name;
}

std::string_view FolderOf(std::string_view path) {
  const size_t slash = path.rfind('/');
  return path.substr(0, slash == std::string_view::npos ? 0 : slash);
}

std::string_view NameOf(std::string_view path) { return path.substr(path.rfind('/') + 1); }

Result<std::string> ReadWholeFile(Storage& storage, const std::string& path) {
  ARROW_ASSIGN_OR_RAISE(const auto file, storage.Open(path));
  ARROW_ASSIGN_OR_RAISE(const int64_t size, file->GetSize());
  std::string content(size, '\0');
  ARROW_ASSIGN_OR_RAISE(const int64_t read,
                        At(storage.Describe(path), file->ReadAt(0, size, content.data())));
  content.resize(read);
  return content;
}

std::shared_ptr<Storage> Confine(std::shared_ptr<Storage> storage, std::string root) {
  WEIR_ASSERT(!root.empty());
  return std::make_shared<WrappedStorage>(std::move(storage), "", std::move(root));
}

std::shared_ptr<Storage> Subfolder(std::shared_ptr<Storage> outer, std::string folder) {
  return std::make_shared<WrappedStorage>(std::move(outer), std::move(folder), "");
}

}  // namespace weir::inline storage
