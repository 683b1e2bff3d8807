#include "spine/weighted/stored_run.h"

#include <arrow/io/interfaces.h>

#include <algorithm>

#include "base/bytes.h"
#include "base/hash.h"
#include "base/varint.h"
#include "spine/weighted/page.h"

namespace weir::spine {
namespace {

void CheckBlock(std::string_view bytes, const StoredBlock& block) {
  if (Hash64(bytes) != block.checksum) OrThrow(Corrupt("it is damaged at byte ", block.offset));
}

}  // namespace

void StoredRun::LoadFooter() const {
  if (cache_.file == nullptr) cache_.file = OrThrow(source_.open());
  if (cache_.footer.bytes != nullptr) return;
  OrThrow(index_memory_.Resize((4 * extent_.footer.size) + (8 * kKiB)));
  cache_.footer = ReadIndex(extent_.footer, 0, /*has_filter=*/false);
}

std::shared_ptr<arrow::Buffer> StoredRun::ReadRange(int64_t offset, int64_t size) const {
  std::shared_ptr<arrow::Buffer> bytes = OrThrow(cache_.file->ReadAt(offset, size));
  if (bytes->size() != size) OrThrow(Corrupt("it is cut short"));
  return bytes;
}

StoredRun::Index StoredRun::ReadIndex(const StoredBlock& block, int64_t first_row,
                                      bool has_filter) const {
  Index index{ReadRange(block.offset, block.size)};
  CheckBlock(std::string_view(*index.bytes), block);
  ByteCursor bytes{std::string_view(*index.bytes)};
  if (has_filter) index.filter = bytes.Take(bytes.Long() * sizeof(uint64_t));
  while (!bytes.empty()) {
    const StoredBlock child{bytes.Long(), bytes.Long(), static_cast<uint64_t>(bytes.Varint())};
    const int64_t rows = bytes.Long();
    index.entries.push_back({child, first_row, rows, bytes.Take(bytes.Long())});
    first_row += rows;
  }
  return index;
}

const StoredRun::Index& StoredRun::PagesOf(const Entry& section) const {
  if (cache_.section != &section) {
    cache_.pages = ReadIndex(section.block, section.first_row, /*has_filter=*/true);
    cache_.section = &section;
  }
  return cache_.pages;
}

std::string_view StoredRun::BytesOf(const StoredBlock& page) const {
  const int64_t held = cache_.window ? cache_.window->size() : 0;
  const int64_t past_window = page.offset - (cache_.window_offset + held);
  if (page.offset < cache_.window_offset || past_window + page.size > 0) {
    const int64_t most = work_->sizes().merge / 32;
    const bool goes_on =
        past_window > -page.size && past_window <= (source_.is_remote ? most : page.size);
    const int64_t wanted = std::max(goes_on ? 2 * held : 0, source_.is_remote ? 128 * kKiB : 0);
    const int64_t size =
        std::max(page.size, std::min({wanted, most, extent_.footer.offset - page.offset}));
    cache_.window = nullptr;
    cache_.window = ReadRange(page.offset, size);
    cache_.window_offset = page.offset;
  }
  const auto bytes =
      std::string_view(*cache_.window).substr(page.offset - cache_.window_offset, page.size);
  CheckBlock(bytes, page);
  return bytes;
}

Result<std::pair<PagePtr, int64_t>> StoredRun::Load(int64_t row) const {
  const auto load = [&]() -> Result<std::pair<PagePtr, int64_t>> {
    const MutexLock lock(mutex_);
    LoadFooter();
    const auto holder = [row](const Index& index) -> const Entry& {
      return *(std::ranges::upper_bound(index.entries, row, {}, &Entry::first_row) - 1);
    };
    const Entry& entry = holder(PagesOf(holder(cache_.footer)));
    WeightedPageBuilder page(work_->pool());
    page.Reserve(entry.rows, 2 * entry.block.size);
    std::string key;
    for (ByteCursor bytes(BytesOf(entry.block)); !bytes.empty();) {
      key.resize(bytes.Long());
      key += bytes.Take(bytes.Long());
      page.Add(key, bytes.Long());
    }
    return std::pair(std::make_shared<const Page>(page.Finish()), entry.first_row);
  };
  return At(source_.description, Guarded(load));
}

Result<std::optional<int64_t>> StoredRun::Locate(std::string_view prefix,
                                                 size_t index_length) const {
  const auto locate = [&]() -> Result<std::optional<int64_t>> {
    const MutexLock lock(mutex_);
    LoadFooter();
    const std::string_view start = prefix.substr(0, kIndexedKeyBytes);
    const std::vector<Entry>& sections = cache_.footer.entries;
    const auto section = std::ranges::lower_bound(sections, start, {}, &Entry::last_key);
    if (section == sections.end()) return std::nullopt;
    const Index& pages = PagesOf(*section);
    // The filter decides only if the key cannot be in a later section; the index cuts keys short.
    if (start.size() == prefix.size() || start != section->last_key) {
      const uint64_t hash = Hash64(prefix.substr(0, index_length));
      const size_t word = FilterWordOf(hash, pages.filter.size() / sizeof(uint64_t));
      const auto bits = LoadBigEndian<uint64_t>(pages.filter.data() + (word * sizeof(uint64_t)));
      if ((~bits & FilterBitsOf(hash)) != 0) return std::nullopt;
    }
    return std::ranges::lower_bound(pages.entries, start, {}, &Entry::last_key)->first_row;
  };
  return At(source_.description, Guarded(locate));
}

void StoredRun::Rest() const {
  const MutexLock lock(mutex_);
  cache_ = Cache();
  std::ignore = index_memory_.Resize(0);
}

}  // namespace weir::spine
