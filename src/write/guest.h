#pragma once

#include "write/instant_writer.h"

namespace weir {

// Writes files for a Transaction of another process. Several may do the same work, of which only
// one is committed. If it is destroyed without having left, it deletes its files.
class Guest : public InstantWriter {
 public:
  Guest(Job& job, const Snapshot& snapshot, const std::string& instant);
  ~Guest() override;
  Guest(const Guest&) = delete;
  Guest& operator=(const Guest&) = delete;

  Status CheckNotRolledBack() const override;
  // Gives its files to the transaction. Fails if that has ended.
  Status Leave();

  // For the transaction. Any file that a guest keeps has its marker before Dismiss returns.
  static Status Admit(Storage& storage, const std::string& instant);
  static Status Dismiss(Storage& storage, const std::string& instant);

 private:
  bool has_left_ = false;
};

}  // namespace weir
