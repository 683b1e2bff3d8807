#pragma once

#include "format/committed_file.h"
#include "scan/snapshot.h"

namespace weir {

// What the commits of a table, archived ones too, say that its snapshot consists of.
class CommittedFiles {
 public:
  using File = CommittedFile;
  using Groups = std::map<FileGroupId, std::vector<File>>;

  explicit CommittedFiles(const TableConfig& config) : version_(config.version) {}

  // In any order.
  void Add(const Instant& instant, const CommitMetadata& commit);

  const Groups& groups() const { return groups_; }
  // Whether all files of that instant have been added.
  bool Knows(const std::string& instant) const { return instants_.contains(instant); }

 private:
  int version_;
  Groups groups_;
  std::set<FileGroupId> replaced_;
  std::set<std::string> instants_;
};

}  // namespace weir
