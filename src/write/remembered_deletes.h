#pragma once

#include "format/delete_manifest.h"
#include "write/intake.h"
#include "write/row_set.h"

namespace weir {

// The deletes with an ordering value that a table remembers at one moment. A row is late if one of
// them has its key and a greater value. A late row may update a live one, but is not inserted.
// Thread-safe.
class RememberedDeletes {
 public:
  // Those that are due are left out. The context and the snapshot must outlive it.
  RememberedDeletes(const Context& context, const Snapshot& snapshot, FoundManifest found);
  static Result<RememberedDeletes> Load(const Context& context, const Snapshot& snapshot);

  const DeleteManifest& manifest() const { return manifest_; }
  // The partitions whose deletes are forgotten, although no mark says so yet.
  const std::set<std::string>& overwritten() const { return overwritten_; }
  int64_t now() const { return now_; }

  // The partition under which the deletes for one are kept: with a global key, there is only one.
  std::string ScopeOf(const std::string& partition) const;

  // If it is false, no row of the input is late. It reads nothing.
  bool MayConcern(const SortedInput& input) const;

  // Takes those out of `rows`, which are numbers of versions that are not deletes, that are not
  // late. It reads only the pages that can hold their keys.
  Status KeepLate(const std::string& partition, const Chunk& versions,
                  PoolVector<uint32_t>& rows) const;
  Result<bool> HasLateRow(const std::string& partition, const RowSet& rows) const;

 private:
  const Context& context_;
  const Snapshot& snapshot_;
  DeleteManifest manifest_;
  std::set<std::string> overwritten_;
  int64_t now_;
  std::string newest_;
};

// Then all rows of a key tie, so none is late, and a delete's ordering values would spell its key.
bool HasOrderingInKey(const TableConfig& config);

// The ordering columns of some versions.
Chunk OrderingOf(const Chunk& versions, MergeRule rule);

}  // namespace weir
