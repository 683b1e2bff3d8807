#pragma once

#include "views/manifest.h"

namespace weir::views {

// The files of a view's state, for one refresh. Unless Keep is called, it deletes those that it has
// written when it is destroyed.
class StateStore {
 public:
  // The context, which is the view's, must outlive it.
  explicit StateStore(const Context& context) : context_(context) {}
  ~StateStore();
  StateStore(const StateStore&) = delete;
  StateStore& operator=(const StateStore&) = delete;

  // It reads none of the files, but fails with kCorrupt if one is missing or too short.
  Status Open(int64_t last_generation, const std::vector<Manifest::Run>& runs);
  // The generation of the files that it writes: above any that a crash or a restore has left.
  int64_t generation() const { return generation_; }
  std::map<int, query::SpineState>& spines() { return spines_; }

  // Durably writes what has been added, merged with the stored runs whose tiers it fills. Returns
  // all runs.
  Result<std::vector<Manifest::Run>> Checkpoint();
  int64_t bytes_written() const { return bytes_written_; }

  // Call it unless the commit has certainly not happened.
  void Keep() { written_.clear(); }
  // After the commit: deletes what no later generation can need.
  Status Sweep(const std::vector<Manifest::Run>& runs) const;

 private:
  struct Merge {
    int spine;
    spine::Runs runs;
  };
  Result<std::vector<Manifest::Run>> WriteFile(const std::string& name,
                                               std::vector<Merge> merges) const;

  const Context& context_;
  int64_t generation_ = 0;
  std::map<int, query::SpineState> spines_;
  std::map<const spine::Run*, Manifest::Run> stored_;
  std::vector<std::string> written_;
  int64_t bytes_written_ = 0;
};

}  // namespace weir::views
