#include "write/guest.h"

namespace weir {
namespace {

// Guests may write while it is there. Hudi knows it as the kind of the markers beside it, and any
// rollback deletes it.
std::string AdmissionPath(const std::string& instant) {
  return JoinPath(MarkerFolder(instant), "MARKERS.type");
}

}  // namespace

Guest::Guest(Job& job, const Snapshot& snapshot, const std::string& instant)
    : InstantWriter(job, snapshot) {
  instant_.time = instant;
  ChooseRun();
}

Guest::~Guest() {
  if (!has_left_) std::ignore = Guarded([&] { return DeleteOwnFiles(); });
}

Status Guest::CheckNotRolledBack() const {
  Status found = job_.storage().Open(AdmissionPath(instant())).status();
  if (!Is(ErrorKind::kNotFound, found)) return found;
  return Conflict("the write ", instant(),
                  " has ended, or this process does not see the folder that its driver sees");
}

Status Guest::Leave() {
  ARROW_RETURN_NOT_OK(CheckNotRolledBack());
  has_left_ = true;
  return Status::OK();
}

Status Guest::Admit(Storage& storage, const std::string& instant) {
  return storage.Put(AdmissionPath(instant), "DIRECT");
}

Status Guest::Dismiss(Storage& storage, const std::string& instant) {
  return storage.Delete({AdmissionPath(instant)});
}

}  // namespace weir
