#pragma once

#include "memory/byte_buffer.h"
#include "memory/spool.h"
#include "mirror/postgres/lsn.h"

namespace weir::mirror {

// One table's messages of whole transactions, first in, first out. They go to disk when memory is
// short. For one thread at a time.
class ChangeLog {
 public:
  explicit ChangeLog(MemoryBudget& budget)
      : budget_(&budget), blocks_(std::make_unique<Spool>(budget)), tail_(budget.pool()) {}

  // `commit` is where the commit record of its transaction starts.
  Status Add(Lsn commit, std::string_view message);
  // Drops all that it has, which no longer matters.
  void Truncate(Lsn commit);
  Status Append(ChangeLog later);

  struct Entry {
    Lsn commit;
    std::string_view message;  // It lasts until the next call.
  };
  // Takes it out. Nothing can be added afterwards.
  Result<std::optional<Entry>> Next();

  // Each is that of the latest such transaction, or 0.
  Lsn last_commit = 0;
  Lsn last_truncate = 0;
  Lsn last_with_unchanged = 0;

 private:
  MemoryBudget* budget_;
  std::unique_ptr<Spool> blocks_;
  ByteBuffer tail_;
  std::shared_ptr<arrow::Buffer> block_;  // That is being read.
  std::string_view unread_;
};

}  // namespace weir::mirror
