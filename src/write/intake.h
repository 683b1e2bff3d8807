#pragma once

#include <map>

#include "scan/snapshot.h"
#include "spine/spine.h"
#include "write/batch_feed.h"
#include "write/operation.h"

namespace weir {

// Where input rows are bound for.
struct Destination {
  std::string partition;  // A pattern, if the input of a delete does not give all of it.
  std::optional<int> bucket;

  auto operator<=>(const Destination&) const = default;
};

// A delete without an ordering value always takes effect, even if a later row of the input
// supersedes it. So such rows are also kept in a shard of their own, beside their destination's.
constexpr uint32_t UnorderedDeletesOf(uint32_t shard) { return shard | 1U << 31; }

struct InputShard {
  uint32_t shard = 0;
  bool has_deletes = false;
  bool has_unordered_deletes = false;
};

// The checked input as versions, whose payload is the data columns, or nothing for a delete.
struct SortedInput {
  std::shared_ptr<Spine> spine;
  std::map<Destination, InputShard> shards;
  int64_t rows = 0;
};

// Reads all of the input, with `workers` threads, starting with a batch that the caller has taken
// from the feed. Every check on the rows is made here, so bad input fails before anything is
// written.
Result<SortedInput> TakeInput(const Context& context, const Snapshot& snapshot, Operation operation,
                              InputBatch first, BatchFeed& feed, int workers);

}  // namespace weir
