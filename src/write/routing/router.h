#pragma once

#include <span>

#include "index/key_lookup.h"
#include "index/remembered_deletes.h"
#include "scan/file_slices.h"
#include "spine/spine.h"
#include "write/intake/intake.h"

namespace weir::write {

// A partition's changes, sorted by where they go. Shard i holds those for the i-th slice, and the
// shard after the last slice holds new keys.
struct RoutedChanges {
  struct OfSlice {
    bool has_deletes = false;
    bool knows_keys = false;     // Live or deleted, and whether or not anything goes to it.
    bool erases = false;         // For GroupChanges::erases.
    bool needs_rewrite = false;  // For GroupChanges::needs_rewrite.
  };

  std::shared_ptr<spine::Spine> spine;
  std::vector<OfSlice> slices;
  std::shared_ptr<spine::Spine> leaving_copies;  // For GroupChanges::leaving_copies. May be null.
};

struct RoutingRules {
  std::string partition;
  int files_at_once = 1;  // How many files are searched at a time.
  bool may_insert = true;
  bool is_undo = false;                                  // See SortedInput.
  const index::RememberedDeletes* remembered = nullptr;  // Null if no row can be late.
};

// Looks up each version of `changes` in `slices`, drops it if it would change nothing, and sends
// it on otherwise, with its op refined.
Result<RoutedChanges> RouteChanges(const Context& context, const scan::Snapshot& snapshot,
                                   std::span<const scan::FileSlice> slices,
                                   const spine::Spine& changes, uint32_t shard,
                                   const RoutingRules& rules);

// As RouteChanges, for versions that are edits. It fails if they would store a key twice, or change
// a row twice.
Result<RoutedChanges> RouteEdits(const Context& context, const scan::Snapshot& snapshot,
                                 std::span<const scan::FileSlice> slices,
                                 const spine::RowSet& edits, Edits kind, const RoutingRules& rules);
// The refusal of an edit that inserts a stored key.
Status KeyIsTaken(std::string_view key, const std::string& partition);

// Hudi's indexes look only at base files. So a deleted key goes back to the group whose base file
// has it, unless a compaction is about to take it out of there. Null if it goes anywhere.
const index::KeyState* HomeOfDeadKey(const hudi::TableConfig& config,
                                     std::span<const scan::FileSlice> slices,
                                     std::span<const index::KeyState> states);

struct Relocation {
  SortedInput input;
  int64_t moves = 0;  // Rows that leave one partition for another: a delete and an insert each.
  std::set<hudi::FileGroupId> groups_read;
};

enum class MoveRule : uint8_t {
  kMove,
  kStay,    // A row goes to wherever its key is.
  kRefuse,  // A key that is stored in another partition is bad input.
};

// Gives the rows of a table with a global key their destinations. It looks for their keys in
// `slices`, and adds a delete for each partition that a row leaves. Rows that are late for what is
// `remembered` are left out.
Result<Relocation> Relocate(const Context& context, const scan::Snapshot& snapshot,
                            const SortedInput& input, std::span<const scan::FileSlice> slices,
                            MoveRule rule, const index::RememberedDeletes* remembered = nullptr);

}  // namespace weir::write
