#pragma once

#include <array>
#include <atomic>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "base/mutex.h"
#include "hudi/timeline/commit_metadata.h"
#include "state/coverage.h"

namespace weir::state {

constexpr const char* kInventoryIndex = ".hoodie/weir/inventory/v1/index.json";

// A data file, as the commit that wrote it has it.
struct CommittedFile {
  hudi::DataFileName name;
  int64_t bytes = 0;
  // Of the commit.
  std::string instant;
  std::string completion_time;
  bool is_empty = false;  // A base file without rows.

  // Empty unless the stat is of a data file within the table, which is in FolderOf(stat.path).
  static std::optional<CommittedFile> Of(const hudi::Instant& commit, const hudi::WriteStat& stat);

  // Whether a base file of its group with that instant has taken over its rows.
  bool IsSupersededBy(const std::string& base_instant, int table_version) const;

  // Keeps `group` to the files of its latest slice, in whichever order they come.
  void AddTo(std::vector<CommittedFile>& group, int table_version) const;
};

// The data files that a table's commits say it has. Now and then a writer stores them, so that they
// can be had without reading every commit; docs/reference/format.md describes that. What is stored
// is only a cache: it is passed over if it is damaged, and may be out of date after a rollback of
// Hudi's. Thread-safe once it is loaded.
class Inventory {
 public:
  enum class Origin : uint8_t {
    kQuick,     // What is stored, and the active commits that this does not cover.
    kForStore,  // What is stored, and all commits that this does not cover.
    kCommits,   // All commits, and nothing that is stored.
  };

  // By file id.
  using Groups = std::map<std::string, std::vector<CommittedFile>>;
  using Visitor = std::function<Status(const std::string& partition, const Groups&)>;

  // It has the files of those commits that count on the timeline, which may be one of the past. It
  // takes up no other work while it waits, so it may be called under a mutex.
  static Result<std::unique_ptr<Inventory>> Load(const Context& context,
                                                 const hudi::TableConfig& config,
                                                 const hudi::Timeline& timeline, Origin source);

  Result<Groups> GroupsOf(const Context& context, const std::string& partition);
  // `visit` is called from several threads.
  Status ForEachPartition(const Context& context,
                          const std::function<bool(const std::string&)>& is_wanted,
                          const Visitor& visit);

  // Those that are known without a request. Empty if there are more than `most`, or others too.
  std::set<std::string> FewPartitions(size_t most) const;

  // What was read from commits, and would not have to be once it is stored.
  int64_t unstored_commits() const { return unstored_commits_; }
  int64_t unstored_files() const { return unstored_files_; }
  // Whether a stored part has turned out to be missing or damaged.
  bool has_gap() const { return has_gap_; }
  // Whether it has had every commit since the table's first, stored or read.
  bool is_complete() const { return reaches_back_ && !has_gap_; }

  Status Store(const hudi::HeldLock& lock, const Context& context);

 private:
  // By partition, a line for each file, which takes a third of the memory of a CommittedFile.
  using Lines = std::map<std::string, std::string>;

  struct Shard {
    Mutex mutex;
    bool has_own_file = false;
    bool is_read GUARDED_BY(mutex) = false;
    bool is_changed = false;
    Lines stored;  // Constant once ReadShard has returned.
    Lines added;   // From commits.
  };

  Inventory(const Context& context, const hudi::TableConfig& config, hudi::Timeline timeline);

  size_t ShardOf(const std::string& partition) const;
  Result<Coverage> ReadIndex(const Context& context, Origin source);
  Status AddActive(const Context& context, const Coverage& covered);
  Status AddArchived(const Context& context, const hudi::TableConfig& config,
                     const Coverage& covered);
  Status Add(const hudi::Instant& instant, const hudi::CommitMetadata& commit);
  Status Keep(Lines& lines, const std::string& partition, std::string text);
  Status ReadShard(const Context& context, size_t number);
  void Fold(const std::string& partition, std::string_view lines, Groups& groups) const;
  Groups GroupsIn(const Shard& shard, const std::string& partition) const;
  static std::set<std::string> PartitionsIn(const Shard& shard);

  int version_;
  hudi::Timeline timeline_;
  std::array<Shard, 64> shards_;
  std::set<hudi::FileGroupId> replaced_;
  int64_t unstored_commits_ = 0;
  int64_t unstored_files_ = 0;
  std::atomic<bool> has_gap_ = false;
  bool reaches_back_ = false;
  Mutex memory_mutex_;
  int64_t held_bytes_ GUARDED_BY(memory_mutex_) = 0;
  Reservation memory_ GUARDED_BY(memory_mutex_);
};

}  // namespace weir::state
