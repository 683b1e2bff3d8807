#pragma once

#include "base/time.h"
#include "publish/hive/catalog.h"

// The sync times cannot vouch for a table while a sync drops or moves its partitions: that sync may
// be cut short, or have an older snapshot than a rival that stores its times meanwhile. So it first
// leaves a mark among the table's parameters, and whoever sees a mark compares all partitions.
namespace weir::hive {

class UnfinishedMarks {
 public:
  // `own_id` is this sync's, in all of its rounds.
  UnfinishedMarks(const Parameters& found, const std::string& own_id, TimePoint now);

  bool empty() const { return !has_any_; }

  // The parameter to set.
  Parameters MarkOwn();

  // Those to remove after a full sync: its own, and any so old that their makers must have died.
  std::vector<std::string> Removable() const { return removable_; }

 private:
  std::string own_key_;
  TimePoint now_;
  bool has_any_ = false;
  std::vector<std::string> removable_;
};

}  // namespace weir::hive
