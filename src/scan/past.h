#pragma once

#include "scan/snapshot.h"

namespace weir::scan {

// The states that a table has been in since some time: one before each write, and the latest.
class Past {
 public:
  // See History::Load.
  static Result<Past> Load(const Context& context, Snapshot latest, const std::string& since,
                           bool with_commits, const std::string& commits_until = "");

  // The table as it was at `time` or, if that is a write's instant, just after that write.
  static Result<Snapshot> AsOf(const Context& context, Snapshot latest, const std::string& time);

  const hudi::History& history() const { return history_; }

  // How many of the writes had completed by `time`.
  size_t CountUpTo(const std::string& time) const;

  // The table after the first `count` of the writes. It has the latest schema.
  Snapshot After(size_t count) const;

 private:
  Past(Snapshot latest, std::string since, hudi::History history);

  Snapshot latest_;
  std::string since_;
  hudi::History history_;
  std::shared_ptr<const hudi::WriteOrder> order_;
};

}  // namespace weir::scan
