#pragma once

#include <functional>
#include <set>

#include "scan/file_slices.h"
#include "spine/spine.h"

namespace weir::txn {

// What an action's outcome depends on. If no rival has touched that, the action comes out as if it
// had run alone at the moment that it completes.
struct Footprint {
  // The groups that it writes or replaces, which is Hudi's rule, or has found its keys in.
  std::set<hudi::FileGroupId> groups;
  // If given: whether it depends on all that is in a group, such as one that is yet to be made.
  std::function<bool(const hudi::FileGroupId&)> claims;
  // If given: the versions whose keys it has looked for in a partition.
  std::function<std::vector<spine::RowSet>(const std::string&)> keys_in;
  // If given: what else it has against a commit of a rival. It may be asked of one several times.
  std::function<Status(const hudi::Instant&, const hudi::CommitMetadata&)> check_commit;

  std::string state_name;  // A state that no other commit may set, if any.
  std::string schema;      // The table's, before this action.
  bool changes_schema = false;
  bool is_service = false;

  // These add to what `claims` and `keys_in` say. An empty function adds nothing.
  void Claim(decltype(claims) more);
  void WatchKeys(decltype(keys_in) more);
};

// Watches what others do after a snapshot. The context and the snapshot must outlive it.
class ConflictCheck {
 public:
  // With `must_be_next`, any write that completes after the snapshot is a conflict.
  ConflictCheck(const Context& context, const scan::Snapshot& snapshot, Footprint footprint,
                bool must_be_next)
      : context_(context),
        snapshot_(snapshot),
        footprint_(std::move(footprint)),
        must_be_next_(must_be_next) {}

  // Fails with kConflict if the action cannot go on top of `now`. `own` is its instant, or empty.
  Status Check(const hudi::Timeline& now, const std::string& own);

  // The next check looks again at all that has happened since the snapshot.
  void Replace(Footprint footprint) {
    footprint_ = std::move(footprint);
    cleared_.clear();
  }

  // The schema that the latest rival has given the table. Empty if none has changed it.
  const std::string& newer_schema() const { return newer_schema_; }

 private:
  Status CheckNoneArchived(const hudi::Timeline& now) const;
  Status CheckPending(const hudi::Instant& rival, const std::string& own) const;
  // Adds the groups that must be searched for our keys.
  Status CheckCommit(const hudi::Instant& rival, const std::string& own,
                     std::set<hudi::FileGroupId>& to_search);
  Status CheckSchema(const hudi::Instant& rival, const hudi::CommitMetadata& commit,
                     const std::string& own);
  Status CheckKeysAreAbsent(const hudi::Timeline& now,
                            const std::set<hudi::FileGroupId>& groups) const;
  Status CheckGroup(const hudi::Instant& rival, const hudi::FileGroupId& group) const;

  const Context& context_;
  const scan::Snapshot& snapshot_;
  Footprint footprint_;
  bool must_be_next_;
  std::set<std::string> cleared_;
  std::string newer_schema_;
};

}  // namespace weir::txn
