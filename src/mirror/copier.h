#pragma once

#include <thread>

#include "mirror/replica.h"

namespace weir::mirror {

// Copies some tables from one snapshot, on a thread of its own, while the others follow the log.
class Copier {
 public:
  // The arguments must outlive it, and the database's work must be cancelled before it is
  // destroyed.
  Copier(Root root, Database& database, const MirrorState& state, std::vector<Replica*> tables);

  // Whether Collect has something to do.
  bool has_news() const { return is_done_ || copied_ > collected_; }
  // Ends the copies that are over. True once that is all.
  Result<bool> Collect();

 private:
  Status Run(const Root& root, Database& database, const std::string& own_slot);

  const std::vector<Replica*> tables_;
  std::atomic<size_t> copied_ = 0;
  size_t collected_ = 0;
  Status outcome_;  // It is set before `is_done_`.
  std::atomic<bool> is_done_ = false;
  std::jthread thread_;
};

}  // namespace weir::mirror
