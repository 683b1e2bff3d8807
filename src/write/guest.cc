#include "write/guest.h"

#include "format/markers.h"

namespace weir {

Guest::Guest(Job& job, const Snapshot& snapshot, const std::string& instant)
    : InstantWriter(job, snapshot) {
  instant_.time = instant;
  ChooseRun();
}

Guest::~Guest() {
  if (!has_left_) std::ignore = Guarded([&] { return DeleteOwnFiles(); });
}

Status Guest::CheckNotRolledBack() const {
  Status found = job_.storage().Open(MarkerKindPath(instant())).status();
  if (!Is(ErrorKind::kNotFound, found)) return found;
  return Conflict("the write ", instant(),
                  " has ended, or this process does not see the folder that its driver sees");
}

Status Guest::Leave() {
  ARROW_RETURN_NOT_OK(CloseFiles());
  ARROW_RETURN_NOT_OK(CheckNotRolledBack());
  has_left_ = true;
  return Status::OK();
}

// Guests may write while that file is there. Any rollback deletes it.
Status Guest::Admit(Storage& storage, const std::string& instant) {
  return storage.Put(MarkerKindPath(instant), "DIRECT");
}

Status Guest::Dismiss(Storage& storage, const std::string& instant) {
  return storage.Delete({MarkerKindPath(instant)});
}

}  // namespace weir
