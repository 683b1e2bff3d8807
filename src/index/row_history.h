#pragma once

#include "index/key_cursor.h"
#include "index/key_lookup.h"
#include "index/remembered_deletes.h"

namespace weir::index {

// The deletes that an incoming version must reckon with, beside those that a lookup finds.
struct RowHistory {
  bool follows_erase = false;  // The input has a delete of its key that always takes effect.
  // It would be inserted, were it not older than a delete that the table remembers.
  bool is_late = false;
};

// One for each row of `incoming`, which `found` is the lookup of. `remembered` may be null.
Result<PoolVector<RowHistory>> FindHistories(const Context& context, const Chunk& incoming,
                                             const KeyStates& found, KeyCursor& unordered_deletes,
                                             const RememberedDeletes* remembered,
                                             const std::string& partition);

}  // namespace weir::index
