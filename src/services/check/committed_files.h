#pragma once

#include "state/inventory.h"

namespace weir::services {

// What the commits of a table, archived ones too, say that its snapshot consists of.
class CommittedFiles {
 public:
  using File = state::CommittedFile;
  using Groups = std::map<hudi::FileGroupId, std::vector<File>>;

  explicit CommittedFiles(const hudi::TableConfig& config) : version_(config.version) {}

  // Commits may be added in any order.
  void Add(const hudi::Instant& instant, const hudi::CommitMetadata& commit);

  const Groups& groups() const { return groups_; }
  // Whether all files of that instant have been added.
  bool Knows(const std::string& instant) const { return instants_.contains(instant); }

 private:
  int version_;
  Groups groups_;
  std::set<hudi::FileGroupId> replaced_;
  std::set<std::string> instants_;
};

}  // namespace weir::services
