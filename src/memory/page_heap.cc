#include "memory/page_heap.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <bit>

#include "base/errors.h"
#include "base/units.h"

namespace weir::inline memory {
namespace {

constexpr int64_t kMostIdleBytes = 256 * kMiB;
constexpr int64_t kHugePageBytes = 2 * kMiB;

void Unmap(uint8_t* start, int64_t bytes) {
  // Unmapping fails where it would give the process more mappings than it may have.
  if (munmap(start, bytes) != 0) madvise(start, bytes, MADV_DONTNEED);
}

uint8_t* MapPages(int64_t bytes, int flags) {
  void* block =
      mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | flags, -1, 0);
  return block == MAP_FAILED ? nullptr : static_cast<uint8_t*>(block);
}

// Huge pages are cheaper to get, and a merge that reads from all over them misses the TLB far less.
// `bytes` is a multiple of their size. Null if the kernel is older than 5.14.
uint8_t* MapHugePages(int64_t bytes) {
  constexpr int kPopulateWrite = 23;  // MADV_POPULATE_WRITE, which older headers lack.
  uint8_t* mapped = MapPages(bytes + kHugePageBytes, 0);
  if (mapped == nullptr) return nullptr;
  const auto before = static_cast<int64_t>(-std::bit_cast<uintptr_t>(mapped) % kHugePageBytes);
  uint8_t* block = mapped + before;
  if (before > 0) Unmap(mapped, before);
  Unmap(block + bytes, kHugePageBytes - before);
  madvise(block, bytes, MADV_HUGEPAGE);
  if (madvise(block, bytes, kPopulateWrite) == 0) return block;
  Unmap(block, bytes);
  return nullptr;
}

}  // namespace

int64_t PageHeap::WholePages(int64_t bytes) {
  static const int64_t page = sysconf(_SC_PAGESIZE);
  return (bytes + page - 1) & -page;
}

uint8_t* PageHeap::Reuse(int64_t bytes) {
  WEIR_ASSERT(bytes == WholePages(bytes));
  const MutexLock lock(mutex_);
  const auto best = by_size_.lower_bound({bytes, nullptr});
  if (best == by_size_.end()) return nullptr;
  const auto [size, start] = *best;
  Remove(start, size);
  Add(start + bytes, size - bytes);
  return start;
}

// Populating is quicker than a fault for each page, and makes what is counted what is resident.
uint8_t* PageHeap::Map(int64_t bytes, int64_t spare_bytes) {
  const int64_t slab = (bytes + (2 * kHugePageBytes)) / kHugePageBytes * kHugePageBytes;
  uint8_t* block = slab - bytes <= spare_bytes ? MapHugePages(slab) : nullptr;
  if (block == nullptr) return MapPages(bytes, MAP_POPULATE);
  Free(block + bytes, slab - bytes);
  return block;
}

void PageHeap::Free(uint8_t* block, int64_t bytes) {
  if (forks_ != ForkCount()) return Unmap(block, bytes);
  const MutexLock lock(mutex_);
  // None of the block is idle already.
  WEIR_ASSERT(by_address_.lower_bound(block) == by_address_.lower_bound(block + bytes));
  if (const auto next = by_address_.find(block + bytes); next != by_address_.end()) {
    bytes += next->second;
    Remove(next->first, next->second);
  }
  if (auto before = by_address_.lower_bound(block); before != by_address_.begin()) {
    const auto [start, size] = *--before;
    if (start + size == block) {
      Remove(start, size);
      block = start;
      bytes += size;
    }
  }
  if (idle_bytes_ + bytes > kMostIdleBytes) return Unmap(block, bytes);
  Add(block, bytes);
}

void PageHeap::Trim(int64_t bytes) {
  bytes = std::max<int64_t>(bytes, 0);
  if (idle_bytes_ <= bytes) return;
  const MutexLock lock(mutex_);
  // The smallest ranges are the least likely to be of use.
  while (idle_bytes_ > bytes) {
    const auto [size, start] = *by_size_.begin();
    const int64_t kept = size - std::min(size, WholePages(idle_bytes_ - bytes));
    Unmap(start + kept, size - kept);
    Remove(start, size);
    Add(start, kept);
  }
}

void PageHeap::Add(uint8_t* start, int64_t bytes) {
  if (bytes == 0) return;
  by_address_.emplace(start, bytes);
  by_size_.emplace(bytes, start);
  idle_bytes_ += bytes;
}

void PageHeap::Remove(uint8_t* start, int64_t bytes) {
  WEIR_ASSERT(by_size_.contains({bytes, start}));
  by_address_.erase(start);
  by_size_.erase({bytes, start});
  idle_bytes_ -= bytes;
}

}  // namespace weir::inline memory
