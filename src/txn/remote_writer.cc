#include "txn/remote_writer.h"

#include "hudi/markers.h"

namespace weir::txn {

RemoteWriter::RemoteWriter(Job& job, const scan::Snapshot& snapshot, const std::string& instant)
    : InstantWriter(job, snapshot) {
  instant_.time = instant;
  ChooseRun();
}

RemoteWriter::~RemoteWriter() {
  if (!has_left_) std::ignore = Guarded([&] { return DeleteOwnFiles(); });
}

Status RemoteWriter::CheckNotRolledBack() const {
  Status found = job_.storage().Open(hudi::MarkerKindPath(instant())).status();
  if (!Is(ErrorKind::kNotFound, found)) return found;
  return Conflict("the write ", instant(),
                  " has ended, or this process does not see the folder that its driver sees");
}

Status RemoteWriter::Leave() {
  ARROW_RETURN_NOT_OK(CloseFiles());
  ARROW_RETURN_NOT_OK(CheckNotRolledBack());
  has_left_ = true;
  return Status::OK();
}

}  // namespace weir::txn
