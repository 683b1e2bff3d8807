#include "hudi/base_file/key_hashes.h"

#include <arrow/util/key_value_metadata.h>
#include <parquet/metadata.h>

#include <algorithm>
#include <bit>

#include "base/bytes.h"
#include "base/hash.h"
#include "base/text.h"
#include "base/varint.h"

namespace weir::hudi {
namespace {

constexpr const char* kKeyHashesKey = "weir.key_hashes.v1";
constexpr size_t kRowsPerHashBlock = 1024;

std::string OrderingLabel(const std::string& name, const arrow::DataType& type) {
  return Concat(type.ToString(), " ", name);
}

void AppendText(std::string_view text, std::string& out) {
  AppendVarint(std::ssize(text), out);
  out += text;
}

size_t SharedBytes(std::string_view left, std::string_view right) {
  return std::ranges::mismatch(left, right).in1 - left.begin();
}

// With more keys for a block, a table of their hashes is quicker than a scan for each.
constexpr int64_t kMostKeysToScanFor = 32;

// The first row from `row` on that has the hash, or `rows`.
int64_t FindHash(const char* hashes, int64_t row, int64_t rows, uint64_t hash) {
  constexpr int64_t kRowsAtOnce = 16;
  const auto low = static_cast<uint32_t>(hash);
  const auto hash_at = [&](int64_t at) { return LoadAt<uint64_t>(hashes + (at * sizeof hash)); };
  while (true) {
    // Plain, for the compiler to vectorise. It also looks at the high halves, which does no harm.
    for (; row + kRowsAtOnce <= rows; row += kRowsAtOnce) {
      uint32_t seen = 0;
      for (int64_t half = 0; half < 2 * kRowsAtOnce; ++half)
        seen |= LoadAt<uint32_t>(hashes + (row * sizeof hash) + (half * sizeof low)) == low ? 1 : 0;
      if (seen != 0) break;
    }
    for (const int64_t stop = std::min(rows, row + kRowsAtOnce); row < stop; ++row) {
      if (hash_at(row) == hash) return row;
    }
    if (row == rows) return rows;
  }
}

// From the hashes of some keys to their places among them.
class ProbeTable {
 public:
  void Fill(Strings keys, int64_t begin, int64_t end, uint64_t seed) {
    // It is kept sparse, so that most of a block's hashes are turned away at their first slot.
    const size_t count = end - begin;
    mask_ = std::bit_ceil(std::max<size_t>(2 * count, std::min<size_t>(64 * count, 8192))) - 1;
    slots_.assign(mask_ + 1, 0);
    hashes_.resize(count);
    for (uint32_t i = 0; i < count; ++i) {
      size_t slot = hashes_[i] = Hash64(keys[begin + i], seed);
      while (slots_[slot & mask_] != 0) ++slot;
      slots_[slot & mask_] = i + 1;
    }
  }

  // -1 if there is none.
  int64_t Find(uint64_t hash) const {
    for (size_t slot = hash; slots_[slot & mask_] != 0; ++slot) {
      if (hashes_[slots_[slot & mask_] - 1] == hash) return slots_[slot & mask_] - 1;
    }
    return -1;
  }

 private:
  size_t mask_ = 0;
  std::vector<uint32_t> slots_;  // A place plus one, or zero.
  std::vector<uint64_t> hashes_;
};

}  // namespace

bool KeyHashWriter::Suits(const arrow::ArrayData& keys, const arrow::Field* ordering) {
  // Shorter keys take little more than their hashes would, once they are compressed.
  constexpr int64_t kLeastKeyBytes = 24;
  using arrow::Type;
  const Type::type type = ordering != nullptr ? ordering->type()->id() : Type::INT64;
  return std::ssize(Strings(keys).Span(0, keys.length)) >= kLeastKeyBytes * keys.length &&
         (type == Type::INT32 || type == Type::INT64 || type == Type::DATE32 ||
          type == Type::TIMESTAMP);
}

KeyHashWriter::KeyHashWriter(uint64_t seed, const arrow::Field* ordering, arrow::MemoryPool* pool)
    : seed_(seed), blocks_(pool) {
  AppendBigEndian(seed, directory_);
  AppendText(ordering != nullptr ? OrderingLabel(ordering->name(), *ordering->type()) : "",
             directory_);
}

void KeyHashWriter::Add(const arrow::ArrayData& keys, const arrow::ArrayData* ordering) {
  is_void_ |= ordering != nullptr && ordering->GetNullCount() > 0;
  if (is_void_ || keys.length == 0) return;
  const Strings texts(keys);
  for (int64_t first = 0, end = 0; first < keys.length; first = end) {
    if (hashes_.empty()) StartBlock(texts[first]);
    end = std::min<int64_t>(keys.length,
                            first + static_cast<int64_t>(kRowsPerHashBlock - hashes_.size()));
    for (int64_t row = first; row < end; ++row) {
      const uint64_t hash = hashes_.emplace_back(Hash64(texts[row], seed_));
      is_void_ |= hash == std::exchange(last_hash_, hash);
    }
    if (ordering != nullptr) {
      const auto append = [&](const auto* values) {
        ordering_.insert(ordering_.end(), values + first, values + end);
      };
      ordering->type->byte_width() == 4 ? append(ordering->GetValues<int32_t>(1))
                                        : append(ordering->GetValues<int64_t>(1));
    }
    last_key_ = texts[end - 1];
    if (hashes_.size() == kRowsPerHashBlock) EndBlock();
  }
}

void KeyHashWriter::StartBlock(std::string_view key) {
  const std::string_view fence = key.substr(0, SharedBytes(key, last_key_) + 1);
  const size_t shared = SharedBytes(fence, fence_);
  AppendVarint(shared, entries_);
  AppendText(fence.substr(shared), entries_);
  fence_ = fence;
}

void KeyHashWriter::EndBlock() {
  if (hashes_.empty()) return;
  const auto [least, greatest] = ordering_.empty() ? std::ranges::minmax_result<int64_t>{0, 0}
                                                   : std::ranges::minmax(ordering_);
  const auto distance = [least](int64_t value) {
    return static_cast<uint64_t>(value) - static_cast<uint64_t>(least);
  };
  const size_t width = (std::bit_width(distance(greatest)) + 7) / 8;
  const size_t start = blocks_.size();
  blocks_.Append(
      {reinterpret_cast<const char*>(hashes_.data()), hashes_.size() * sizeof(uint64_t)});
  uint8_t* out = blocks_.Reserve((ordering_.size() * width) + sizeof(uint64_t));
  for (size_t row = 0; width > 0 && row < ordering_.size(); ++row) {
    const uint64_t value = distance(ordering_[row]);
    std::memcpy(out + (row * width), &value, sizeof value);
  }
  blocks_.Advance(ordering_.size() * width);
  for (const int64_t number : {std::ssize(hashes_), static_cast<int64_t>(width), least})
    AppendVarint(number, entries_);
  AppendBigEndian(Crc32(blocks_.view().substr(start)), entries_);
  ++entry_count_;
  hashes_.clear();
  ordering_.clear();
}

std::shared_ptr<arrow::Buffer> KeyHashWriter::EndRowGroup(int64_t offset) {
  EndBlock();
  AppendVarint(offset, directory_);
  AppendVarint(std::exchange(entry_count_, 0), directory_);
  directory_ += std::exchange(entries_, {});
  if (is_void_) blocks_.Clear();
  return blocks_.Finish();
}

void KeyHashWriter::Finish(arrow::KeyValueMetadata& footer) const {
  if (!is_void_) footer.Append(kKeyHashesKey, Base64Encode(directory_));
}

Result<std::optional<KeyHashes>> KeyHashes::Of(const pq::ParquetFile& file) {
  // Without checksums, a tool may have copied the footer's pairs into another file.
  const auto& pairs = file.metadata().key_value_metadata();
  const int pair = file.has_checksums() && pairs != nullptr ? pairs->FindKey(kKeyHashesKey) : -1;
  if (pair < 0) return std::nullopt;
  KeyHashes hashes;
  hashes.file_ = file;
  ARROW_RETURN_NOT_OK(Guarded([&] {
    hashes.Parse(Base64Decode(pairs->value(pair)).value_or(""));
    return Status::OK();
  }));
  return hashes;
}

void KeyHashes::Parse(std::string_view directory) {
  ByteCursor in(directory, "its index of keys");
  seed_ = LoadBigEndian<uint64_t>(in.Take(sizeof seed_).data());
  ordering_ = in.Take(in.Long());
  std::string fence;
  for (uint32_t row_group = 0; !in.empty(); ++row_group) {
    int64_t offset = in.Long();
    int64_t row = 0;
    for (int64_t left = in.Long(); left > 0; --left) {
      fence.resize(std::min<size_t>(in.Long(), fence.size()));
      fence += in.Take(in.Long());
      const Block& block =
          blocks_.emplace_back(Block{fence, offset, row_group, row, in.Long(), in.Long(), in.Long(),
                                     LoadBigEndian<uint32_t>(in.Take(sizeof(uint32_t)).data())});
      if (block.rows < 1 || std::cmp_greater(block.rows, kRowsPerHashBlock) || block.width < 0 ||
          block.width > 8 || offset < 0 || offset > int64_t{1} << 60 ||
          std::cmp_greater_equal(row_group, file_.metadata().num_row_groups()))
        OrThrow(Corrupt("its index of keys is damaged"));
      offset = block.end();
      row += block.rows;
    }
  }
}

bool KeyHashes::HasOrdering(const std::vector<std::string>& paths,
                            const arrow::DataTypeVector& types) const {
  return paths.empty() || (paths.size() == 1 && ordering_ == OrderingLabel(paths[0], *types[0]));
}

Result<PoolVector<KeyHashes::Match>> KeyHashes::Find(Strings keys, int64_t begin, int64_t end,
                                                     Executor* fetcher,
                                                     arrow::MemoryPool* pool) const {
  // One read takes neighbouring blocks. From a disk, no more than stay in the processor's cache.
  const int64_t most_bytes = fetcher != nullptr ? 512 * kKiB : 128 * kKiB;
  const int64_t most_gap = fetcher != nullptr ? 32 * kKiB : 0;
  std::vector<std::vector<Probe>> reads;
  for (auto next = blocks_.begin(); begin < end;) {
    next = std::ranges::upper_bound(next, blocks_.end(), keys[begin], {}, [](const Block& block) {
      return std::string_view(block.fence);
    });
    const int64_t stop = next == blocks_.end() ? end : keys.Seek(next->fence, begin, end);
    if (next != blocks_.begin()) {
      const Block& block = *std::prev(next);
      if (reads.empty() || block.offset - reads.back().back().block->end() > most_gap ||
          block.offset < reads.back().back().block->end() ||
          block.end() - reads.back().front().block->offset > most_bytes)
        reads.emplace_back();
      reads.back().push_back({&block, begin, stop});
    }
    begin = stop;
  }

  auto matches = MakePoolVector<Match>(pool);
  if (fetcher == nullptr) {
    ByteBuffer room(pool);
    for (const auto& probes : reads) ARROW_RETURN_NOT_OK(Search(probes, keys, room, matches));
    return matches;
  }
  constexpr int kReadsAtOnce = 16;
  std::vector parts(reads.size(), matches);
  ARROW_RETURN_NOT_OK(fetcher->ParallelFor(reads.size(), kReadsAtOnce, [&](size_t i) {
    ByteBuffer room(pool);
    return Search(reads[i], keys, room, parts[i]);
  }));
  for (const auto& part : parts) matches.insert(matches.end(), part.begin(), part.end());
  return matches;
}

Status KeyHashes::Verify(arrow::MemoryPool* pool) const {
  constexpr size_t kBlocksAtOnce = 64;
  ByteBuffer room(pool);
  auto none = MakePoolVector<Match>(pool);
  std::vector<Probe> probes;
  for (auto block = blocks_.begin(); block != blocks_.end(); ++block) {
    probes.push_back({&*block, 0, 0});
    const auto next = std::next(block);
    if (next == blocks_.end() || next->offset != block->end() || probes.size() == kBlocksAtOnce)
      ARROW_RETURN_NOT_OK(Search(std::exchange(probes, {}), {}, room, none));
  }
  return Status::OK();
}

Status KeyHashes::Search(std::span<const Probe> probes, Strings keys, ByteBuffer& room,
                         PoolVector<Match>& matches) const {
  const int64_t start = probes.front().block->offset;
  const int64_t size = probes.back().block->end() - start;
  auto* bytes = reinterpret_cast<char*>(room.Reserve(size));
  ARROW_ASSIGN_OR_RAISE(const int64_t read, file_.file().ReadAt(start, size, bytes));
  ProbeTable table;
  for (const auto& [block, begin, end] : probes) {
    const char* hashes = bytes + (block->offset - start);
    if (read < size || block->crc != Crc32({hashes, bytes + (block->end() - start)}))
      return Corrupt(
          "its index of keys does not match its checksum; restore the file from a backup");
    const char* values = hashes + (block->rows * sizeof(uint64_t));
    const auto add = [&, &in = *block](int64_t key, int64_t row) {
      uint64_t distance = 0;
      std::memcpy(&distance, values + (row * in.width), in.width);
      matches.push_back({static_cast<uint32_t>(key), in.row_group, in.first_row + row,
                         static_cast<int64_t>(in.least_ordering + distance)});
    };
    if (end - begin <= kMostKeysToScanFor) {
      // The keys are in the order of the rows.
      for (int64_t key = begin, from = 0; key < end; ++key) {
        const int64_t row = FindHash(hashes, from, block->rows, Hash64(keys[key], seed_));
        if (row == block->rows) continue;
        add(key, row);
        from = row + 1;
      }
      continue;
    }
    // Keys that are far more than the block's rows are taken in parts, which bounds the table.
    constexpr int64_t kKeysAtOnce = 16 * kRowsPerHashBlock;
    for (int64_t first = begin; first < end; first += kKeysAtOnce) {
      table.Fill(keys, first, std::min(end, first + kKeysAtOnce), seed_);
      for (int64_t row = 0; row < block->rows; ++row) {
        const int64_t place = table.Find(LoadAt<uint64_t>(hashes + (row * sizeof(uint64_t))));
        if (place >= 0) add(first + place, row);
      }
    }
  }
  return Status::OK();
}

}  // namespace weir::hudi
