#pragma once

#include <arrow/type_fwd.h>

#include <optional>
#include <string>

#include "codec/bloom/filter.h"
#include "codec/parquet/reader.h"

// What a base file's footer says about its record keys.
namespace weir::hudi {

constexpr const char* kBloomFilterKey = "org.apache.hudi.bloomfilter";

// Collects it while a file is written.
class KeyFooterBuilder {
 public:
  // `sorted` promises that the keys will come in byte order. Without `max_keys` there is no filter.
  KeyFooterBuilder(std::optional<int64_t> max_keys, bool sorted, arrow::MemoryPool* pool)
      : sorted_(sorted) {
    if (max_keys) bloom_.emplace(*max_keys, pool);
  }

  void Add(const arrow::ArrayData& keys);
  int64_t EstimatedBytes() const { return bloom_ ? bloom_->EstimatedBytes() : 0; }
  // `twin` is as in KeyFooter.
  void Finish(const std::string& file_name, const std::string& twin,
              arrow::KeyValueMetadata& footer);

 private:
  void Widen(std::string_view key);

  std::optional<bloom::BloomFilterBuilder> bloom_;
  bool sorted_;
  std::string min_;  // Empty until there is a key.
  std::string max_;
};

struct KeyFooter {
  // Bounds in byte order, where the footer gives ones that hold in that order.
  std::optional<std::string> min;
  std::optional<std::string> max;
  bool sorted = false;
  std::string twin;  // A data column that has the key in every row, or empty.

  // Of `count` sorted keys, the first row within the bounds and the first beyond them.
  std::pair<int64_t, int64_t> RowsInRange(Strings keys, int64_t count) const;

  // `footer` may be null.
  static KeyFooter Read(const arrow::KeyValueMetadata* footer, const std::string& file_name);
};

// What the file's filter takes as text, which is more than it takes once it is read.
int64_t BloomFilterBytes(const pq::ParquetFile& file);
// Empty if the file has none.
Result<std::optional<bloom::BloomFilter>> ReadBloomFilter(const pq::ParquetFile& file);

}  // namespace weir::hudi
