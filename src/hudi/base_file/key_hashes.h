#pragma once

#include <arrow/type_fwd.h>

#include <optional>
#include <string>
#include <vector>

#include "codec/parquet/reader.h"
#include "columns/arrays.h"
#include "memory/byte_buffer.h"
#include "memory/pool_vector.h"

// An index within a sorted Parquet file, with which a lookup need not read its long keys. It has a
// hash of each key and its ordering value, in blocks between the row groups, and a list of the
// blocks in the footer. docs/reference/format.md gives its form, and the chance that it errs.
namespace weir::hudi {

class KeyHashWriter {
 public:
  // Whether a file is worth one: by some of its keys, and its ordering column, which may be null.
  static bool Suits(const arrow::ArrayData& keys, const arrow::Field* ordering);

  KeyHashWriter(uint64_t seed, const arrow::Field* ordering, arrow::MemoryPool* pool);

  // The keys must be sorted, and follow those before. Like ByteBuffer, it throws what fails.
  void Add(const arrow::ArrayData& keys, const arrow::ArrayData* ordering);
  // The blocks of the row group that has just ended, which must be written at `offset`.
  std::shared_ptr<arrow::Buffer> EndRowGroup(int64_t offset);
  int64_t buffered_bytes() const { return static_cast<int64_t>(blocks_.size()); }
  void Finish(arrow::KeyValueMetadata& footer) const;

 private:
  void StartBlock(std::string_view key);
  void EndBlock();

  uint64_t seed_;
  bool is_void_ = false;  // A key has come twice, or without an ordering value.
  std::string directory_;
  std::string entries_;  // Of the row group's blocks.
  int64_t entry_count_ = 0;
  ByteBuffer blocks_;
  std::vector<uint64_t> hashes_;  // Of the open block.
  std::vector<int64_t> ordering_;
  std::string fence_;  // No key of the latest block is below it, and all before are.
  std::string last_key_;
  uint64_t last_hash_ = 0;
};

class KeyHashes {
 public:
  struct Match {
    uint32_t key;  // Its row among those that were looked for.
    uint32_t row_group;
    int64_t row;  // In the row group.
    int64_t ordering;
  };

  // Empty if the file has none.
  static Result<std::optional<KeyHashes>> Of(const pq::ParquetFile& file);

  // Whether its ordering values are all that a table with these ordering columns needs.
  bool HasOrdering(const std::vector<std::string>& paths, const arrow::DataTypeVector& types) const;

  // Those of the sorted and distinct keys in [begin, end) that the file has, in order. It reads
  // only the blocks in which they would be, with a `fetcher` several at a time. Thread-safe.
  Result<PoolVector<Match>> Find(Strings keys, int64_t begin, int64_t end, Executor* fetcher,
                                 arrow::MemoryPool* pool) const;

  // Reads all blocks, for their checksums.
  Status Verify(arrow::MemoryPool* pool) const;

 private:
  struct Block {
    std::string fence;
    int64_t offset;
    uint32_t row_group;
    int64_t first_row;
    int64_t rows;
    int64_t width;  // Of an ordering value, which is stored as its distance from the least.
    int64_t least_ordering;
    uint32_t crc;

    int64_t end() const { return offset + (rows * (8 + width)); }
  };

  // A block, and the keys that would be in it.
  struct Probe {
    const Block* block;
    int64_t begin;
    int64_t end;
  };

  void Parse(std::string_view directory);
  Status Search(std::span<const Probe> probes, Strings keys, ByteBuffer& room,
                PoolVector<Match>& matches) const;

  pq::ParquetFile file_;
  uint64_t seed_ = 0;
  std::string ordering_;  // As OrderingLabel gives it.
  std::vector<Block> blocks_;
};

}  // namespace weir::hudi
