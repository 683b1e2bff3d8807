#pragma once

#include "memory/pool_vector.h"
#include "memory/workspace.h"
#include "spine/weighted/cursors.h"

namespace weir::query {

// A Bloom filter of the keys that one side of a join has. It spares the other side the sorting of
// rows that have no partner. What fails is thrown.
class KeySieve {
 public:
  // A key is the first values of a row, which have `types`. There are at most `count` rows. If that
  // is too many for a part of a task's memory, it lets all keys through.
  KeySieve(const spine::Runs& rows, uint64_t count, const arrow::DataTypeVector& types,
           const Workspace& work);

  bool MayHold(std::string_view key) const;

 private:
  PoolVector<uint64_t> words_;
};

}  // namespace weir::query
