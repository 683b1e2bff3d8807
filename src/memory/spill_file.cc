#include "memory/spill_file.h"

#include <arrow/buffer.h>
#include <fcntl.h>
#include <sys/uio.h>
#include <unistd.h>

#include <algorithm>
#include <climits>

#include "base/units.h"
#include "memory/page_heap.h"

#define XXH_INLINE_ALL
#include <arrow/vendored/xxhash.h>

namespace weir::inline memory {
namespace {

constexpr int64_t kExtentBytes = 8 * kMiB;

uint64_t ChecksumOf(std::span<const std::string_view> pieces) {
  XXH3_state_t state{};
  XXH3_64bits_reset(&state);
  for (const std::string_view piece : pieces) {
    XXH3_64bits_update(&state, piece.data(), piece.size());
  }
  return XXH3_64bits_digest(&state);
}

}  // namespace

Status SpillFile::Charge(int64_t bytes) {
  ARROW_RETURN_NOT_OK(space_.Charge(bytes));
  charged_ += bytes;
  return Status::OK();
}

Result<int64_t> SpillFile::Allocate(int64_t bytes) {
  const MutexLock lock(mutex_);
  if (file_.closed()) ARROW_RETURN_NOT_OK(space_.CreateFile().Value(&file_));
  return std::exchange(end_, end_ + bytes);
}

SpillBlocks::~SpillBlocks() {
  for (const Extent& extent : extents_) {
    // Where the file system cannot do this, the space stays taken until the file is closed.
    if (fallocate(file_.file_.fd(), FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, extent.offset,
                  extent.size) == 0) {
      file_.charged_ -= extent.filled;
      file_.space_.Refund(extent.filled);
    }
  }
}

Status SpillBlocks::Append(std::span<const std::string_view> pieces) {
  int64_t size = 0;
  for (const std::string_view piece : pieces) size += std::ssize(piece);
  if (extents_.empty() || extents_.back().filled + size > extents_.back().size) {
    // What is not filled stays a hole, which takes no space.
    const int64_t wanted = std::max(size, std::min(kExtentBytes, 8 * (bytes_ + size)));
    ARROW_ASSIGN_OR_RAISE(const int64_t offset, file_.Allocate(PageHeap::WholePages(wanted)));
    extents_.push_back({offset, PageHeap::WholePages(wanted), 0});
  }
  ARROW_RETURN_NOT_OK(file_.Charge(size));
  Extent& extent = extents_.back();
  const int64_t offset = extent.offset + std::exchange(extent.filled, extent.filled + size);
  WEIR_ASSERT(extent.filled <= extent.size);
  ARROW_RETURN_NOT_OK(WriteAt(offset, pieces));
  blocks_.push_back({offset, size, ChecksumOf(pieces)});
  bytes_ += size;
  file_.written_ += size;
  return Status::OK();
}

Status SpillBlocks::WriteAt(int64_t offset, std::span<const std::string_view> pieces) const {
  std::vector<iovec> parts;
  for (const std::string_view piece : pieces) {
    if (!piece.empty()) parts.push_back({const_cast<char*>(piece.data()), piece.size()});
  }
  for (std::span rest(parts); !rest.empty();) {
    const int count = static_cast<int>(std::min<size_t>(rest.size(), IOV_MAX));
    ssize_t written = pwritev(file_.file_.fd(), rest.data(), count, offset);
    if (written < 0 && errno == EINTR) continue;
    if (written < 0) return file_.space_.Failure("write", errno);
    offset += written;
    while (!rest.empty() && std::cmp_greater_equal(written, rest[0].iov_len)) {
      written -= static_cast<ssize_t>(rest[0].iov_len);
      rest = rest.subspan(1);
    }
    if (written > 0) {
      rest[0] = {static_cast<char*>(rest[0].iov_base) + written, rest[0].iov_len - written};
    }
  }
  return Status::OK();
}

Result<std::shared_ptr<arrow::Buffer>> SpillBlocks::Read(size_t index,
                                                         arrow::MemoryPool* pool) const {
  WEIR_ASSERT(index < blocks_.size());
  const Block& block = blocks_[index];
  ARROW_ASSIGN_OR_RAISE(auto buffer, arrow::AllocateBuffer(block.size, pool));
  const Result<int64_t> read =
      FileReadAt(file_.file_.fd(), buffer->mutable_data(), block.offset, block.size);
  if (!read.ok()) {
    return file_.space_.Failure("read", ErrnoFromStatus(read.status()));
  }
  if (*read != block.size || XXH3_64bits(buffer->data(), block.size) != block.checksum) {
    return MakeError(ErrorKind::kSystem,
                     Concat("a spill file in ", file_.space_.folder(), " fails its checksum; ",
                            "check that disk, or choose another ", Option("spill_dir")));
  }
  return buffer;
}

}  // namespace weir::inline memory
