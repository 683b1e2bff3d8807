#pragma once

#include <span>

#include "hudi/base_file/key_footer.h"
#include "memory/pool_vector.h"
#include "scan/file_slices.h"
#include "scan/slice/projection.h"
#include "spine/spine.h"

namespace weir::index {

class SortedVersions;

// What one file group knows of one incoming key.
struct KeyState {
  uint32_t key;    // The row of the incoming chunk.
  uint32_t slice;  // Among those that were searched.
  // The stored version with the greatest ordering value, as a row of KeyStates::versions.
  uint32_t top_chunk;
  uint32_t top_row;
  bool live;  // False if the logs have deleted it.
  bool in_base;
  bool has_copies;  // The base file has the key more than once, as Spark's inserts can leave it.
  bool incoming_wins;
  bool is_erased;  // It is deleted, but that is no reason for a row to lose.

  // Whether it keeps the incoming row out.
  bool beats_incoming() const { return !incoming_wins && !is_erased; }
};

struct KeyStates {
  PoolVector<KeyState> states;  // Sorted by key, then slice. A key that no group knows has none.
  std::vector<Chunk> versions;  // Without a payload, and with only a placeholder for their keys.

  // Replaces the ordering values of `incoming`, which are versions, by the picked ones. Source 0 of
  // the picks is `incoming` itself, and source 1 + n is `versions[n]`.
  Status LendOrdering(hudi::MergeRule rule, const Picks& picks, Chunk& incoming,
                      arrow::MemoryPool* pool) const;
};

// Finds keys in the slices of a partition, a chunk at a time. Of a sorted file or log block it
// reads only the hashes, or the pages, in which a key would be. Other base files may be ruled out
// by their key range, Bloom filter and statistics; other log blocks are always read. What is
// unsorted would be read again for each chunk, so if there are many it is sorted once.
class KeyLookup {
 public:
  // It searches up to `files_at_once` files at a time, and at least one. The arguments must outlive
  // it.
  KeyLookup(const Context& context, const scan::Snapshot& snapshot,
            std::span<const scan::FileSlice> slices, int64_t expected_chunks, int files_at_once);
  ~KeyLookup();

  // The keys of `incoming` must be sorted, distinct, and greater than all earlier ones.
  Result<KeyStates> Find(const Chunk& incoming);

 private:
  class Search;
  // What has been learnt of a part of a slice. Part 2n is the base file of slice n, and 2n + 1 its
  // logs.
  struct SlicePart {
    std::optional<hudi::KeyFooter> footer;
    bool was_read_whole = false;
    bool is_presorted = false;
  };

  // Whether it costs less to read the logs once than to open them for every chunk.
  bool HasSmallLogs(const scan::FileSlice& slice) const;
  Status Presort(const scan::Projection& projection);

  const Context& context_;
  const scan::Snapshot& snapshot_;
  std::span<const scan::FileSlice> slices_;
  int64_t expected_chunks_;
  int files_at_once_;
  int64_t chunks_ = 0;
  std::vector<SlicePart> parts_;
  std::unique_ptr<SortedVersions> presorted_;
};

// About how many chunks a lookup of the shard takes.
int64_t LookupChunks(const WorkSizes& sizes, const spine::Spine& changes, uint32_t shard);

// The working memory for looking up the shard, and routing its rows.
int64_t LookupBytes(const WorkSizes& sizes, const spine::Spine& changes, uint32_t shard);

}  // namespace weir::index
