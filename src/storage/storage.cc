#include "storage/storage.h"

#include <arrow/io/interfaces.h>

#include <algorithm>

#include "base/text.h"
#include "storage/wrapped_storage.h"

namespace weir::inline storage {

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

Result<std::string> ReadWholeFile(Storage& storage, const std::string& path,
                                  const OpenHints& hints) {
  ARROW_ASSIGN_OR_RAISE(const auto file, storage.OpenWith(path, hints));
  ARROW_ASSIGN_OR_RAISE(const int64_t size, file->GetSize());
  std::string content(size, '\0');
  const Result<int64_t> read = file->ReadAt(0, size, content.data());
  // A part of it may have been kept beyond its deletion, which only opening it reports as such.
  if (hints.may_be_kept && Is(ErrorKind::kCorrupt, read.status()))
    return ReadWholeFile(storage, path);
  ARROW_RETURN_NOT_OK(At(storage.Describe(path), read.status()));
  content.resize(*read);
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
