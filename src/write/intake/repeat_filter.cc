#include "write/intake/repeat_filter.h"

#include <array>
#include <bit>
#include <numeric>

#include "base/hash.h"
#include "base/interrupt.h"

namespace weir::write {
namespace {

constexpr size_t kGroups = 256;
constexpr int64_t kHashBytes = sizeof(uint64_t);

size_t GroupOf(uint64_t hash) { return hash >> (64 - std::countr_zero(kGroups)); }

PoolVector<uint64_t> InOrderOfGroups(std::span<const uint64_t> hashes, arrow::MemoryPool* pool) {
  std::array<size_t, kGroups> next{};
  for (const uint64_t hash : hashes) ++next[GroupOf(hash)];
  std::exclusive_scan(next.begin(), next.end(), next.begin(), size_t{0});
  auto ordered = MakePoolVector<uint64_t>(pool, hashes.size());
  for (const uint64_t hash : hashes) ordered[next[GroupOf(hash)]++] = hash;
  return ordered;
}

}  // namespace

RepeatFilter::RepeatFilter(std::shared_ptr<Workspace> work) : work_(std::move(work)) {
  while (spilled_.size() < kGroups) spilled_.emplace_back(work_->spill_file());
}

Status RepeatFilter::Add(const Strings& keys, std::span<const spine::Placement> placements) {
  auto hashes = MakePoolVector<uint64_t>(work_->pool(), placements.size());
  std::ranges::transform(placements, hashes.begin(), [&](const spine::Placement& placement) {
    // As seeds, neighbouring shards would give short keys each other's hashes.
    return Hash64(keys[placement.row]) + (placement.shard * 0x9E3779B97F4A7C15);
  });
  hashes = InOrderOfGroups(hashes, work_->pool());
  const bool is_pressed = work_->budget().pressure() != Pressure::kLow;
  MutexLock lock(mutex_);
  count_ += std::ssize(hashes);
  if (!HasRoomForAGroup()) return Status::OK();
  SetResidentBytes(resident_bytes_ + (std::ssize(hashes) * kHashBytes));
  resident_.push_back(std::move(hashes));
  const bool spills = is_pressed && resident_bytes_ >= work_->sizes().run;
  lock.unlock();
  return spills ? Spill() : Status::OK();
}

// Its table has up to four slots for each hash.
bool RepeatFilter::HasRoomForAGroup() const {
  return count_ / static_cast<int64_t>(kGroups) * 4 * kHashBytes <= work_->sizes().task;
}

void RepeatFilter::SetResidentBytes(int64_t bytes) {
  work_->budget().RemoveResident(this, std::exchange(resident_bytes_, bytes));
  if (bytes > 0) work_->budget().AddResident(shared_from_this(), bytes);
}

std::vector<std::span<const uint64_t>> RepeatFilter::ResidentParts(size_t group) const {
  std::vector<std::span<const uint64_t>> parts;
  for (const PoolVector<uint64_t>& hashes : resident_) {
    const auto part = std::ranges::equal_range(hashes, group, {}, GroupOf);
    if (!part.empty()) parts.emplace_back(part);
  }
  return parts;
}

Status RepeatFilter::Spill() {
  const MutexLock lock(mutex_);
  if (is_sealed_) return Status::OK();
  for (size_t group = 0; group < kGroups; ++group) {
    std::vector<std::string_view> pieces;
    for (const std::span<const uint64_t> part : ResidentParts(group))
      pieces.emplace_back(reinterpret_cast<const char*>(part.data()), part.size_bytes());
    if (!pieces.empty()) ARROW_RETURN_NOT_OK(spilled_[group].Append(pieces));
  }
  resident_.clear();
  SetResidentBytes(0);
  return Status::OK();
}

Result<bool> RepeatFilter::MayRepeat(int at_once) {
  if (!HasRoomForAGroup()) return true;
  {
    const MutexLock lock(mutex_);
    is_sealed_ = true;
    SetResidentBytes(0);
  }
  std::atomic<bool> may_repeat = false;
  ARROW_RETURN_NOT_OK(work_->executor().ParallelFor(kGroups, at_once, [&](size_t group) {
    if (may_repeat) return Status::OK();
    ARROW_RETURN_NOT_OK(CheckNotStopped());
    ARROW_ASSIGN_OR_RAISE(const bool may, Guarded([&] { return MayRepeatIn(group); }));
    if (may) may_repeat = true;
    return Status::OK();
  }));
  return may_repeat.load();
}

Result<bool> RepeatFilter::MayRepeatIn(size_t group) const {
  const std::vector<std::span<const uint64_t>> parts = ResidentParts(group);
  const SpillBlocks& blocks = spilled_[group];
  size_t count = blocks.bytes() / kHashBytes;
  for (const std::span<const uint64_t> part : parts) count += part.size();
  if (count < 2) return false;
  const size_t slots = std::bit_ceil(2 * count);
  // One key may be in a great many rows.
  if (std::cmp_greater(slots * kHashBytes, work_->sizes().task)) return true;
  auto table = MakePoolVector<uint64_t>(work_->pool(), slots);
  const auto repeats = [&](std::span<const uint64_t> hashes) {
    return std::ranges::any_of(hashes, [&](uint64_t hash) {
      hash |= uint64_t{1} << 63;  // All of a group share that bit, and zero marks a free slot.
      size_t slot = hash & (slots - 1);
      while (table[slot] != 0 && table[slot] != hash) slot = (slot + 1) & (slots - 1);
      return std::exchange(table[slot], hash) == hash;
    });
  };
  for (size_t i = 0; i < blocks.size(); ++i) {
    ARROW_ASSIGN_OR_RAISE(const auto block, blocks.Read(i, work_->pool()));
    if (repeats(block->span_as<uint64_t>())) return true;
  }
  return std::ranges::any_of(parts, repeats);
}

}  // namespace weir::write
