#pragma once

#include <map>
#include <vector>

#include "hudi/timeline/commit_metadata.h"

namespace weir::hudi {

// By file group, the data files that cleans have deleted, or are about to.
using CleanedFiles = std::map<FileGroupId, std::vector<DataFileName>>;

// What has happened to a table since some time, whether it has been archived or not.
struct History {
  struct Write {
    Instant instant;
    CommitMetadata commit;  // Without its schema.
  };
  struct Restore {
    Instant instant;
    std::string earliest_undone;
  };

  std::vector<Write> writes;  // In the order that they completed.
  std::vector<Restore> restores;
  // It may lack files that the table had stopped using by that time.
  std::shared_ptr<CleanedFiles> cleaned = std::make_shared<CleanedFiles>();
  // By archived instants, some from before that time too.
  std::map<FileGroupId, std::string> replaced;

  std::shared_ptr<Reservation> memory;

  // Of the actions that completed after `since`. The writes have their `commit` only on request,
  // and with `commits_until` only those that completed by then.
  static Result<History> Load(const Context& context, const TableConfig& config,
                              const Timeline& timeline, const std::string& since, bool with_commits,
                              const std::string& commits_until = "");
};

}  // namespace weir::hudi
