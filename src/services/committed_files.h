#pragma once

#include "scan/snapshot.h"

namespace weir {

// What the commits of a table, archived ones too, say that its snapshot consists of.
class CommittedFiles {
 public:
  struct File {
    DataFileName name;
    int64_t bytes = 0;
    std::string completion_time;  // Of its commit.
  };
  using Groups = std::map<FileGroupId, std::vector<File>>;

  explicit CommittedFiles(const TableConfig& config) : version_(config.version) {}

  // In any order.
  void Add(const Instant& instant, const CommitMetadata& commit);

  const Groups& groups() const { return groups_; }
  // Whether all files of that instant have been added.
  bool Knows(const std::string& instant) const { return instants_.contains(instant); }

 private:
  bool Supersedes(const File& base, const File& other) const;

  int version_;
  Groups groups_;
  std::set<FileGroupId> replaced_;
  std::set<std::string> instants_;
};

}  // namespace weir
