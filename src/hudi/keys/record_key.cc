#include "hudi/keys/record_key.h"

#include <arrow/record_batch.h>

#include <algorithm>

#include "base/text.h"
#include "columns/string_column.h"
#include "config/conventions.h"
#include "hudi/keys/value_text.h"
#include "schema/table_schema.h"

namespace weir::hudi {
namespace {

constexpr std::string_view kNullPart = "__null__";
constexpr std::string_view kEmptyPart = "__empty__";
constexpr size_t kNone = std::string_view::npos;

Status CheckKey(const TableConfig& config, int64_t row, bool has_value, size_t bytes) {
  if (has_value && bytes <= kMaxKeyBytes) return Status::OK();
  const std::string what = config.key.size() == 1 ? "key column " + config.key[0]
                                                  : "the key (" + Join(config.key, ", ") + ")";
  if (!has_value) return RowError(row, what + " is null or empty; every row needs a key");
  return RowError(row, Concat(what, " has ", bytes, " bytes; a key may have ", kMaxKeyBytes));
}

// Builds `field:value,field:value`.
class KeyBuilder {
 public:
  KeyBuilder(const TableConfig& config, const std::vector<ColumnPtr>& columns) : config_(config) {
    for (size_t i = 0; i < columns.size(); ++i) {
      parts_.emplace_back(*columns[i]);
      labels_.push_back(config.named_key_parts ? Concat(i > 0 ? "," : "", config.key[i], ":") : "");
    }
  }

  // The result holds until the next call.
  Result<std::string_view> Build(int64_t row) {
    key_.clear();
    bool has_value = false;
    for (size_t i = 0; i < parts_.size(); ++i) {
      key_ += labels_[i];
      if (IsNullAt(parts_[i], row)) {
        key_ += kNullPart;
        continue;
      }
      const size_t start = key_.size();
      AppendSpelled(config_, parts_[i], row, key_);
      const std::string_view value = std::string_view(key_).substr(start);
      if (IsAmbiguous(i, value)) {
        return RowError(row, Concat("key column ", config_.key[i], " holds ", Quoted(value),
                                    ", which Hudi's key text cannot tell from another key; "
                                    "change the value"));
      }
      has_value |= !value.empty();
      if (value.empty()) key_ += kEmptyPart;
    }
    ARROW_RETURN_NOT_OK(CheckKey(config_, row, has_value, key_.size()));
    return std::string_view(key_);
  }

 private:
  // Hudi does not escape the values, so two different keys could have one text.
  bool IsAmbiguous(size_t part, std::string_view value) const {
    if (parts_.size() == 1 || parts_[part].type->id() != arrow::Type::STRING) return false;
    return value == kNullPart || value == kEmptyPart ||
           (part + 1 < parts_.size() && value.find(labels_[part + 1]) != kNone);
  }

  const TableConfig& config_;
  std::vector<arrow::ArraySpan> parts_;
  std::vector<std::string> labels_;
  std::string key_;
};

uint32_t JavaHash(std::string_view text) {
  uint32_t hash = 0;
  ForEachUtf16Unit(text, [&](char16_t unit) { hash = (31 * hash) + unit; });
  return hash;
}

// Where the value after the colon at `colon` ends: at the last comma before the first later colon
// that has such a comma.
size_t EndOfValue(std::string_view key, size_t colon) {
  const size_t comma = key.find(',', colon);
  const size_t next_colon = comma == kNone ? kNone : key.find(':', comma);
  return next_colon == kNone ? key.size() : key.rfind(',', next_colon);
}

uint32_t HashOfKeyPart(std::string_view value) {
  return value == kNullPart || value == kEmptyPart ? 0 : JavaHash(value);
}

// It splits at every comma, and then at the first colon. A piece without one always counts.
int BucketInHudi0(std::string_view record_key, const std::vector<std::string>& fields,
                  int buckets) {
  if (record_key.find(':') == kNone)
    return static_cast<int>((31 + JavaHash(record_key)) & 0x7FFFFFFF) % buckets;
  uint32_t hash = 1;
  for (const std::string& piece :
       Split(record_key.substr(0, record_key.find_last_not_of(',') + 1), ',')) {
    const size_t colon = piece.find(':');
    if (colon == kNone) {
      hash = (31 * hash) + JavaHash(piece);
    } else if (std::ranges::count(fields, piece.substr(0, colon)) > 0) {
      hash = (31 * hash) + HashOfKeyPart(std::string_view(piece).substr(colon + 1));
    }
  }
  return static_cast<int>(hash & 0x7FFFFFFF) % buckets;
}

const std::vector<std::string>& HashFieldsOf(const TableConfig& config) {
  return config.hash_fields.empty() ? config.key : config.hash_fields;
}

Status CheckReleasesAgree(const TableConfig& config, const arrow::ArrayData& column, int buckets) {
  const Strings keys(column);
  const std::vector<std::string>& fields = HashFieldsOf(config);
  for (int64_t row = 0; row < column.length; ++row) {
    if (BucketInHudi0(keys[row], fields, buckets) == BucketOfKey(keys[row], fields, buckets))
      continue;
    return RowError(row, Concat("Hudi 0.15 and 1.x put the key ", Quoted(keys[row]),
                                " in different buckets; say which writes this table, with ",
                                HoodieOption(kBucketHashKey, "0.15"), " or with 1 in its place"));
  }
  return Status::OK();
}

Result<ColumnPtr> SpellRecordKeys(const TableConfig& config, const arrow::RecordBatch& batch,
                                  arrow::MemoryPool* pool) {
  std::vector<ColumnPtr> columns(config.key.size());
  for (size_t i = 0; i < columns.size(); ++i) {
    ARROW_ASSIGN_OR_RAISE(columns[i], schema::ColumnAtPath(batch, config.key[i], pool));
  }
  if (!config.named_key_parts && columns[0]->type->id() == arrow::Type::STRING) {
    const arrow::ArraySpan column(*columns[0]);
    const Strings keys(column);
    for (int64_t row = 0; row < column.length; ++row) {
      const size_t bytes = IsNullAt(column, row) ? 0 : keys[row].size();
      if (bytes == 0 || bytes > kMaxKeyBytes) return CheckKey(config, row, bytes > 0, bytes);
    }
    return columns[0];
  }
  KeyBuilder builder(config, columns);
  StringColumnBuilder keys(pool);
  for (int64_t row = 0; row < batch.num_rows(); ++row) {
    ARROW_ASSIGN_OR_RAISE(const std::string_view key, builder.Build(row));
    keys.Append(key);
  }
  return keys.Finish();
}

}  // namespace

Result<ColumnPtr> MakeRecordKeys(const TableConfig& config, const arrow::RecordBatch& batch,
                                 arrow::MemoryPool* pool) {
  ARROW_ASSIGN_OR_RAISE(ColumnPtr keys, SpellRecordKeys(config, batch, pool));
  if (config.buckets && config.bucket_hash == BucketHash::kOfEither && config.has_meta_columns)
    ARROW_RETURN_NOT_OK(CheckReleasesAgree(config, *keys, *config.buckets));
  return keys;
}

int BucketOfKey(std::string_view record_key, const TableConfig& config) {
  const int buckets = config.buckets.value_or(1);
  return config.bucket_hash == BucketHash::kOfHudi0
             ? BucketInHudi0(record_key, HashFieldsOf(config), buckets)
             : BucketOfKey(record_key, HashFieldsOf(config), buckets);
}

// Hudi hashes the values that it parses back out of the key's text, not the columns, and its parser
// can take a comma or colon in a value for a separator. We must split exactly where it does.
int BucketOfKey(std::string_view record_key, const std::vector<std::string>& key_fields,
                int buckets) {
  uint32_t hash = 1;
  bool found_value = false;
  if (record_key.find(',') != kNone) {
    for (size_t start = 0, colon = 0; (colon = record_key.find(':', start)) != kNone;) {
      const size_t end = EndOfValue(record_key, colon);
      if (std::ranges::count(key_fields, record_key.substr(start, colon - start)) > 0) {
        const std::string_view value = record_key.substr(colon + 1, end - colon - 1);
        hash = (31 * hash) + HashOfKeyPart(value);
        found_value = true;
      }
      start = end + 1;
    }
  }
  if (!found_value) hash = 31 + JavaHash(record_key);
  return static_cast<int>(hash & 0x7FFFFFFF) % buckets;
}

}  // namespace weir::hudi
