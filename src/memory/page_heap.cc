#include "memory/page_heap.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>

#include "base/byte_size.h"

namespace weir {
namespace {

constexpr int64_t kMostIdleBytes = 256 * kMiB;

void Unmap(uint8_t* start, int64_t bytes) {
  // Unmapping fails where it would give the process more mappings than it may have.
  if (munmap(start, bytes) != 0) madvise(start, bytes, MADV_DONTNEED);
}

}  // namespace

int64_t PageHeap::WholePages(int64_t bytes) {
  static const int64_t page = sysconf(_SC_PAGESIZE);
  return (bytes + page - 1) & -page;
}

uint8_t* PageHeap::Reuse(int64_t bytes) {
  const std::scoped_lock lock(mutex_);
  const auto best = by_size_.lower_bound({bytes, nullptr});
  if (best == by_size_.end()) return nullptr;
  const auto [size, start] = *best;
  Remove(start, size);
  Add(start + bytes, size - bytes);
  return start;
}

// Populating is quicker than a fault for each page, and makes what is counted what is resident.
uint8_t* PageHeap::Map(int64_t bytes) {
  void* block = mmap(nullptr, bytes, PROT_READ | PROT_WRITE,
                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
  return block == MAP_FAILED ? nullptr : static_cast<uint8_t*>(block);
}

void PageHeap::Free(uint8_t* block, int64_t bytes) {
  if (forks_ != ForkCount()) return Unmap(block, bytes);
  const std::scoped_lock lock(mutex_);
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
  const std::scoped_lock lock(mutex_);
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
  by_address_.erase(start);
  by_size_.erase({bytes, start});
  idle_bytes_ -= bytes;
}

}  // namespace weir
