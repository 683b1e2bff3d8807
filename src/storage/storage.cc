#include "storage/storage.h"

#include <arrow/io/interfaces.h>

namespace weir {

std::string JoinPath(std::string_view folder, std::string_view name) {
  std::string path(folder);
  if (!folder.empty() && !name.empty()) path += '/';
  return path += name;
}

Result<std::string> ReadWholeFile(Storage& storage, const std::string& path) {
  ARROW_ASSIGN_OR_RAISE(const auto file, storage.Open(path));
  ARROW_ASSIGN_OR_RAISE(const int64_t size, file->GetSize());
  std::string content(size, '\0');
  ARROW_ASSIGN_OR_RAISE(const int64_t read,
                        At(storage.Describe(path), file->ReadAt(0, size, content.data())));
  content.resize(read);
  return content;
}

}  // namespace weir
