#include "storage/read_ahead.h"

#include "base/units.h"

namespace weir::inline storage {
namespace {

// About what can be downloaded in the time that a request takes to start.
constexpr int64_t kMostGapBytes = 512 * kKiB;
constexpr int64_t kFreeGapBytes = 32 * kKiB;
// Beyond this, two requests side by side are quicker than one.
constexpr int64_t kMostJoinedBytes = 8 * kMiB;

}  // namespace

Status ReadAhead::Plan(std::vector<arrow::io::ReadRange> ranges, int64_t room) {
  regions_.clear();
  std::erase_if(ranges, [&](const auto& range) {  // A damaged footer may give any range.
    return range.offset < 0 || range.length <= 0 || range.length > file_size() - range.offset;
  });
  std::ranges::sort(ranges, {}, &arrow::io::ReadRange::offset);
  int64_t spare = room;
  for (const auto& range : ranges) spare -= range.length;
  const bool all_fit = spare >= 0;
  // Bytes cost too, so what lies between the ranges may add only a quarter to them.
  int64_t gaps_left = std::min(spare, ((room - spare) / 4) + kFreeGapBytes);
  const double share = all_fit ? 1 : static_cast<double>(room) / static_cast<double>(room - spare);
  for (const auto& [begin, length] : ranges) {
    if (all_fit && !regions_.empty()) {
      Region& last = regions_.back();
      const int64_t gap = begin - last.end;
      if (gap >= 0 && gap <= std::min(gaps_left, kMostGapBytes) &&
          begin + length - last.begin <= kMostJoinedBytes) {
        gaps_left -= gap;
        last.end = begin + length;
        last.window_bytes = last.end - last.begin;
        continue;
      }
    }
    regions_.emplace_back(begin, begin + length,
                          static_cast<int64_t>(static_cast<double>(length) * share));
  }
  return fetcher_.ParallelFor(regions_.size(), [&](size_t i) {
    Region& region = regions_[i];
    const MutexLock lock(region.mutex);
    return MoveWindow(region, region.begin, 1);
  });
}

Result<ReadAhead::BufferPtr> ReadAhead::ReadRange(int64_t at, int64_t size) {
  const auto after = std::ranges::upper_bound(regions_, at, {}, &Region::begin);
  if (after == regions_.begin() || at + size > std::prev(after)->end) {
    return file_->ReadAt(at, size);
  }
  Region& region = *std::prev(after);
  const MutexLock lock(region.mutex);
  if (region.window == nullptr || at < region.window_at ||
      at + size > region.window_at + region.window->size()) {
    ARROW_RETURN_NOT_OK(MoveWindow(region, at, size));
  }
  return arrow::SliceBufferSafe(region.window, at - region.window_at, size);
}

Status ReadAhead::MoveWindow(Region& region, int64_t at, int64_t least) {
  region.window = nullptr;
  region.window_at = at;
  return file_->ReadAt(at, std::min(std::max(least, region.window_bytes), region.end - at))
      .Value(&region.window);
}

}  // namespace weir::inline storage
