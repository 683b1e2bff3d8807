#include "spine/weighted/run_writer.h"

#include <arrow/io/interfaces.h>

#include <algorithm>

#include "base/hash.h"
#include "base/varint.h"
#include "spine/weighted/spine.h"

namespace weir::spine {
namespace {

// A probe reads whole pages, and whole filters.
constexpr size_t kStoredPageBytes = 8 * kKiB;
constexpr int kPagesPerSection = 64;
constexpr size_t kKeysPerFilterWord = 4;
constexpr int64_t kRunWriterBytes = 3 * kMiB;

class RunWriter {
 public:
  RunWriter(const IndexLength& index_length, arrow::io::OutputStream& file, int64_t offset)
      : index_length_(index_length), file_(file), start_(offset), offset_(offset) {}

  void Add(std::string_view key, int64_t weight) {
    size_t shared = std::ranges::mismatch(key, last_).in1 - key.begin();
    if (hashes_.empty() || shared < last_index_length_) {
      last_index_length_ = index_length_(key);
      hashes_.push_back(Hash64(key.substr(0, last_index_length_)));
    }
    if (page_rows_++ == 0) shared = 0;
    AppendVarint(shared, page_);
    AppendVarint(key.size() - shared, page_);
    page_ += key.substr(shared);
    AppendVarint(weight, page_);
    last_ = key;
    decoded_bytes_ += key.size();
    if (page_.size() >= kStoredPageBytes || decoded_bytes_ >= 8 * kStoredPageBytes) EndPage();
  }

  RunExtent Finish() {
    EndPage();
    EndSection();
    if (rows_ == 0) return {};
    const StoredBlock footer = Put(footer_);
    Flush();
    return {offset_ - start_, rows_, footer};
  }

 private:
  StoredBlock Put(std::string_view bytes) {
    unwritten_ += bytes;
    offset_ += std::ssize(bytes);
    return {offset_ - std::ssize(bytes), std::ssize(bytes), Hash64(bytes)};
  }

  void Flush() {
    OrThrow(file_.Write(unwritten_));
    unwritten_.clear();
  }

  void AppendEntry(const StoredBlock& block, int64_t rows, std::string& index) const {
    const std::string_view key = std::string_view(last_).substr(0, kIndexedKeyBytes);
    for (const Int128 number : std::initializer_list<Int128>{block.offset, block.size,
                                                             block.checksum, rows, key.size()}) {
      AppendVarint(number, index);
    }
    index += key;
  }

  void EndPage() {
    if (page_rows_ == 0) return;
    AppendEntry(Put(page_), page_rows_, entries_);
    section_rows_ += std::exchange(page_rows_, 0);
    page_.clear();
    decoded_bytes_ = 0;
    if (++pages_ == kPagesPerSection || unwritten_.size() > kMiB) EndSection();
  }

  void EndSection() {
    if (pages_ == 0) return;
    std::vector<uint64_t> filter((hashes_.size() / kKeysPerFilterWord) + 1);
    for (const uint64_t hash : hashes_)
      filter[FilterWordOf(hash, filter.size())] |= FilterBitsOf(hash);
    std::string index;
    AppendVarint(filter.size(), index);
    for (const uint64_t word : filter) AppendBigEndian(word, index);
    AppendEntry(Put(index + entries_), section_rows_, footer_);
    if (unwritten_.size() > 64 * kKiB) Flush();
    rows_ += std::exchange(section_rows_, 0);
    pages_ = 0;
    hashes_.clear();
    entries_.clear();
  }

  const IndexLength& index_length_;
  arrow::io::OutputStream& file_;
  int64_t start_;
  int64_t offset_;
  std::string unwritten_;
  std::string last_;
  size_t last_index_length_ = 0;

  std::string page_;
  int64_t page_rows_ = 0;
  size_t decoded_bytes_ = 0;

  std::string entries_;
  std::vector<uint64_t> hashes_;
  int pages_ = 0;
  int64_t section_rows_ = 0;

  std::string footer_;
  int64_t rows_ = 0;
};

}  // namespace

Result<RunExtent> WriteRun(const Runs& runs, const IndexLength& index_length,
                           arrow::io::OutputStream& file, MemoryBudget& budget,
                           const std::function<bool(std::string_view)>& keeps) {
  constexpr int64_t kRowsBetweenPauses = 1 << 16;
  Reservation buffers(budget);
  ARROW_RETURN_NOT_OK(buffers.Resize(kRunWriterBytes));
  ARROW_ASSIGN_OR_RAISE(const int64_t offset, file.Tell());
  return Guarded([&]() -> Result<RunExtent> {
    RunWriter writer(index_length, file, offset);
    WeightedScan rows(runs);
    for (int64_t count = 1; rows.Next(); ++count) {
      if (!keeps || keeps(rows.key())) writer.Add(rows.key(), rows.weight());
      if (count % kRowsBetweenPauses == 0) rows.Pause();
    }
    return writer.Finish();
  });
}

Runs TakeDueRuns(Runs& stored, int64_t bytes) {
  constexpr size_t kStoredRunsPerTier = 4;
  std::ranges::sort(stored, std::greater(), &Run::bytes);
  int64_t beside_largest = bytes;
  for (size_t i = 1; i < stored.size(); ++i) beside_largest += stored[i]->bytes();
  // Rows that cancel, or are due to be dropped, take room until they are merged.
  if (!stored.empty() && beside_largest >= stored[0]->bytes()) return std::exchange(stored, {});
  Runs due;
  while (true) {
    const int tier = TierOf(bytes, kStoredRunsPerTier);
    const auto first = std::ranges::find_if(
        stored, [&](const auto& run) { return TierOf(run->bytes(), kStoredRunsPerTier) <= tier; });
    if (stored.end() - first < static_cast<int64_t>(tier == 0 ? 1 : kStoredRunsPerTier - 1))
      return due;
    for (auto run = first; run != stored.end(); ++run) bytes += due.emplace_back(*run)->bytes();
    stored.erase(first, stored.end());
  }
}

}  // namespace weir::spine
