#pragma once

#include <arrow/type_fwd.h>

#include <optional>
#include <string>

#include "codec/bloom/filter.h"

// What a base file's footer says about its record keys.
namespace weir::hudi {

// Collects it while a file is written.
class KeyFooterBuilder {
 public:
  // `sorted` promises that the keys will come in byte order.
  KeyFooterBuilder(int64_t max_keys, bool sorted, arrow::MemoryPool* pool)
      : bloom_(max_keys, pool), sorted_(sorted) {}

  void Add(const arrow::ArrayData& keys);
  int64_t EstimatedBytes() const { return bloom_.EstimatedBytes(); }
  // `twin` is as in KeyFooter.
  void Finish(const std::string& file_name, const std::string& twin,
              arrow::KeyValueMetadata& footer);

 private:
  void Widen(std::string_view key);

  bloom::BloomFilterBuilder bloom_;
  bool sorted_;
  std::string min_;  // Empty until there is a key.
  std::string max_;
};

struct KeyFooter {
  // Bounds in byte order, where the footer gives ones that hold in that order.
  std::optional<std::string> min;
  std::optional<std::string> max;
  bool sorted = false;
  std::string twin;                // A data column that has the key in every row, or empty.
  int64_t bloom_filter_bytes = 0;  // As text, which is more than it takes once it is read.

  // Of `count` sorted keys, the first row within the bounds and the first beyond them.
  std::pair<int64_t, int64_t> RowsInRange(Strings keys, int64_t count) const;

  // `footer` may be null.
  static KeyFooter Read(const arrow::KeyValueMetadata* footer, const std::string& file_name);
};

// Empty if the footer, which may be null, has no filter.
Result<std::optional<bloom::BloomFilter>> ReadBloomFilter(const arrow::KeyValueMetadata* footer);

}  // namespace weir::hudi
