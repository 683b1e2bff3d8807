#pragma once

#include <set>

#include "hudi/timeline/commit_metadata.h"
#include "spine/run.h"

// Which files hold the deletes that a table remembers. Every write to a table with ordering columns
// puts the whole manifest into its commit, so the latest commit has it. docs/reference/format.md
// describes it.
namespace weir::state {

constexpr const char* kDeletesState = "deletes";
constexpr const char* kDeletesFolder = ".hoodie/weir/deletes/v1";

// One file, with one stored run of DeleteEntry.
struct DeleteRun {
  std::string file;  // Its name, which starts with the instant that wrote it.
  spine::RunExtent extent;
  int64_t until = 0;   // In seconds since 1970: when its last entry is forgotten.
  std::string newest;  // No encoded ordering value in it is greater.
  bool has_patterns = false;

  // It reads nothing yet.
  std::shared_ptr<const spine::Run> Open(const Context& context) const;
  // Reads all of it.
  Status Verify(const Context& context) const;
};

struct DeleteManifest {
  std::string salt;
  // The columns whose values the entries have. They mean nothing once Spark has chosen others.
  std::string ordering;
  int64_t generation = 0;  // It rises with each commit that adds or forgets deletes.
  std::vector<DeleteRun> runs;

  static Result<DeleteManifest> Parse(const std::string& text);
  std::string ToString() const;
};

struct FoundManifest {
  std::optional<DeleteManifest> manifest;
  // The partitions that other engines have overwritten since it was committed.
  std::set<std::string> overwritten;
};

// Adds to an error of such a file how to go on without it.
Status InDeleteRun(const Status& status);

Result<FoundManifest> FindDeleteManifest(const Context& context, const hudi::TableConfig& config,
                                         const hudi::Timeline& timeline);

// Whether the commit put other rows, or none, in the place of whole partitions.
bool IsOverwrite(const hudi::CommitMetadata& commit);

// Deletes the files that no commit on the timeline names, and no unfinished write may.
Status SweepDeleteRuns(const hudi::HeldLock& lock, const Context& context,
                       const hudi::TableConfig& config, const hudi::Timeline& timeline);

}  // namespace weir::state
