#include "hudi/base_file/key_footer.h"

#include <arrow/util/key_value_metadata.h>
#include <parquet/metadata.h>

#include <algorithm>

#include "base/text.h"

namespace weir::hudi {
namespace {

constexpr const char* kMinKey = "hoodie_min_record_key";
constexpr const char* kMaxKey = "hoodie_max_record_key";
constexpr const char* kBloomFilterType = "hoodie_bloom_filter_type_code";
// Its value is the file's name, so that it lapses if a tool copies the footer into another file.
constexpr const char* kSortedMark = "weir.sorted_by_key.v1";
// Its value is the file's name, a slash, and the name of a column that equals the key.
constexpr const char* kTwinMark = "weir.key_twin.v1";

const std::string* Find(const arrow::KeyValueMetadata* footer, const char* key) {
  const int index = footer == nullptr ? -1 : footer->FindKey(key);
  return index < 0 ? nullptr : &footer->value(index);
}

// Hudi's bounds are in UTF-16 order. That differs from byte order only between characters from
// U+E000 up, so a bound without such a character holds in both.
std::optional<std::string> ByteOrderBound(const std::string* bound) {
  const auto is_high = [](char c) { return static_cast<uint8_t>(c) >= 0xEE; };
  if (bound == nullptr || std::ranges::any_of(*bound, is_high)) return std::nullopt;
  return *bound;
}

}  // namespace

void KeyFooterBuilder::Add(const arrow::ArrayData& keys) {
  const Strings text(keys);
  if (bloom_) bloom_->Add(text, keys.length);
  if (sorted_ && IsAscii(text.Span(0, keys.length))) {
    Widen(text[0]);
    Widen(text[keys.length - 1]);
  } else {
    for (int64_t row = 0; row < keys.length; ++row) Widen(text[row]);
  }
}

void KeyFooterBuilder::Widen(std::string_view key) {
  if (min_.empty() || LessInUtf16(key, min_)) min_ = key;
  if (LessInUtf16(max_, key)) max_ = key;
}

void KeyFooterBuilder::Finish(const std::string& file_name, const std::string& twin,
                              arrow::KeyValueMetadata& footer) {
  if (bloom_) footer.Append(kBloomFilterKey, bloom_->Finish());
  if (!min_.empty()) {
    footer.Append(kMinKey, min_);
    footer.Append(kMaxKey, max_);
  }
  if (sorted_) footer.Append(kSortedMark, file_name);
  if (!twin.empty()) footer.Append(kTwinMark, file_name + "/" + twin);
}

KeyFooter KeyFooter::Read(const arrow::KeyValueMetadata* footer, const std::string& file_name) {
  const std::string* mark = Find(footer, kSortedMark);
  const std::string* twin = Find(footer, kTwinMark);
  const bool has_twin = twin != nullptr && twin->starts_with(file_name + "/");
  return {.min = ByteOrderBound(Find(footer, kMinKey)),
          .max = ByteOrderBound(Find(footer, kMaxKey)),
          .sorted = mark != nullptr && *mark == file_name,
          .twin = has_twin ? twin->substr(file_name.size() + 1) : ""};
}

std::pair<int64_t, int64_t> KeyFooter::RowsInRange(Strings keys, int64_t count) const {
  const int64_t begin = min ? keys.Seek(*min, 0, count) : 0;
  return {begin, max ? keys.Seek(*max + '\0', begin, count) : count};
}

int64_t BloomFilterBytes(const pq::ParquetFile& file) {
  const std::string* filter = Find(file.metadata().key_value_metadata().get(), kBloomFilterKey);
  return filter != nullptr ? std::ssize(*filter) + file.gap_bytes() : 0;
}

Result<std::optional<bloom::BloomFilter>> ReadBloomFilter(const pq::ParquetFile& file) {
  const arrow::KeyValueMetadata* footer = file.metadata().key_value_metadata().get();
  const std::string* filter = Find(footer, kBloomFilterKey);
  const std::string* type = Find(footer, kBloomFilterType);
  if (filter == nullptr) return std::nullopt;
  ARROW_ASSIGN_OR_RAISE(const std::string gap, file.ReadGap());
  return bloom::BloomFilter::Parse(filter->empty() ? gap : *filter,
                                   /*dynamic=*/type != nullptr && *type == "DYNAMIC_V0");
}

}  // namespace weir::hudi
