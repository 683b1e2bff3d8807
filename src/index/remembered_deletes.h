#pragma once

#include "hudi/key_cursor.h"
#include "index/key_lookup.h"
#include "memory/pool_vector.h"
#include "scan/snapshot.h"
#include "spine/spine.h"
#include "state/delete_manifest.h"

namespace weir::index {

// The deletes with an ordering value that a table remembers at one moment. A row is late if one of
// them has its key and a greater value. A late row may update a live one, but is not inserted.
// Thread-safe.
class RememberedDeletes {
 public:
  // Leaves out the deletes that have expired. The context and the snapshot must outlive it.
  RememberedDeletes(const Context& context, const scan::Snapshot& snapshot,
                    state::FoundManifest found);
  static Result<RememberedDeletes> Load(const Context& context, const scan::Snapshot& snapshot);

  const state::DeleteManifest& manifest() const { return manifest_; }
  // The partitions whose deletes are forgotten, although no mark says so yet.
  const std::set<std::string>& overwritten() const { return overwritten_; }
  int64_t now() const { return now_; }

  // The partition under which the deletes for one are kept: with a global key, there is only one.
  std::string ScopeOf(const std::string& partition) const;

  // False if no row can be late, given the least encoded ordering values of any. It reads nothing.
  bool MayConcern(const std::optional<std::string>& oldest) const {
    return oldest && *oldest < newest_;
  }

  // Keeps only the late ones among `rows`, which are numbers of versions that are not deletes. It
  // reads only the pages that can hold their keys.
  Status KeepLate(const std::string& partition, const Chunk& versions,
                  PoolVector<uint32_t>& rows) const;
  Result<bool> HasLateRow(const std::string& partition, const spine::RowSet& rows) const;

 private:
  const Context& context_;
  const scan::Snapshot& snapshot_;
  state::DeleteManifest manifest_;
  std::set<std::string> overwritten_;
  int64_t now_;
  std::string newest_;
};

// If so, all rows of a key tie, none is late, and a delete's ordering values would spell its key.
bool HasOrderingInKey(const hudi::TableConfig& config);

// The ordering columns of some versions.
Chunk OrderingOf(const Chunk& versions, hudi::MergeRule rule);

// The deletes that an incoming version must reckon with, beside those that a lookup finds.
struct RowHistory {
  bool follows_erase = false;  // The input has a delete of its key that always takes effect.
  // It would be inserted, were it not older than a delete that the table remembers.
  bool is_late = false;
};

// One for each row of `incoming`, which `found` is the lookup of. `remembered` may be null.
Result<PoolVector<RowHistory>> FindHistories(const Context& context, const Chunk& incoming,
                                             const KeyStates& found,
                                             hudi::KeyCursor& unordered_deletes,
                                             const RememberedDeletes* remembered,
                                             const std::string& partition);

}  // namespace weir::index
