#pragma once

#include "txn/instant_writer.h"

namespace weir::txn {

// Writes files for a Transaction of another process. Several may do the same work, of which only
// one is committed. If it is destroyed without having left, it deletes its files.
class RemoteWriter : public InstantWriter {
 public:
  RemoteWriter(Job& job, const scan::Snapshot& snapshot, const std::string& instant);
  ~RemoteWriter() override;

  Status CheckNotRolledBack() const override;
  // Gives its files to the transaction. Fails if that has ended.
  Status Leave();

 private:
  bool has_left_ = false;
};

}  // namespace weir::txn
