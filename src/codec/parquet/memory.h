#pragma once

#include <arrow/type_fwd.h>

#include <algorithm>
#include <cstdint>
#include <optional>

#include "base/mutex.h"
#include "memory/budget.h"

namespace weir::pq {

// How many Parquet columns a column of this type takes.
int CountLeaves(const arrow::DataType& type);

// What Parquet holds of a footer for each leaf of each row group, when reading.
constexpr int64_t kColumnChunkFooterBytes = 1100;

// What a writer holds of a footer for each leaf of each row group, with the page index.
constexpr int64_t kLeafFooterBytes = 2 * kColumnChunkFooterBytes;
// What a writer holds for each leaf of an open row group, however few its rows.
constexpr int64_t kLeafWriterBytes = 32 * kKiB;

// How often a write holds a huge row at once: in pages and chunks, and in a Parquet writer's
// dictionary and buffers. That of `weir read` is Arrow's, which also has it in its statistics.
constexpr int64_t kCopiesOfRow = 16;

// The settings that bound what a Parquet writer holds beside the encoded row group. Every leaf has
// an unfinished page, and a dictionary whose hash table is some 16 times the size of its values.
struct WriterLimits {
  // All of the pages together take `page_room`, and the dictionaries `dictionary_room`.
  WriterLimits(int64_t leaves, int64_t page_room, int64_t dictionary_room)
      : page_bytes(std::clamp(page_room / leaves, kKiB, kMiB)),
        dictionary_bytes(std::clamp(dictionary_room / leaves / 16, kKiB, page_bytes)),
        values_per_check(std::min<int64_t>(dictionary_bytes / 8, 1024)),
        has_page_index(leaves <= 256) {}

  int64_t page_bytes;
  int64_t dictionary_bytes;
  int64_t values_per_check;  // Between two looks at the page's and the dictionary's size.
  bool has_page_index;  // It would be most of a wide file's footer, with a page or two a chunk.
};

// Reserves what a Parquet writer takes from the heap, where no pool sees it.
class WriterMemory {
 public:
  WriterMemory(MemoryBudget& budget, int64_t leaves)
      : budget_(budget), reservation_(budget), leaves_(leaves) {}

  // Call it before each row group is started.
  Status AddRowGroup();
  // Reserves room for what the writer is about to copy, until the next call.
  Status ReserveCopies(int64_t bytes);
  // Call it before writing rows that are far larger than a chunk. If no lease can be had for them,
  // it waits until no other writer of the process is in the same state. Only one thread may use it
  // then.
  Status AdmitHugeRows(int64_t bytes);

 private:
  MemoryBudget& budget_;
  int64_t admitted_bytes_ = 0;
  std::optional<Lease> lease_;
  std::optional<MutexLock> turn_;  // Held from AdmitHugeRows on, in place of a lease.
  Reservation reservation_;
  int64_t leaves_;
  int64_t row_groups_ = 0;
};

}  // namespace weir::pq
