#include <arrow/record_batch.h>

#include "hudi/keys/record_key.h"
#include "hudi/keys/value_text.h"
#include "scan/selection.h"
#include "sql/prune/bounds.h"

namespace weir::scan {
namespace {

constexpr size_t kMostKeys = 100'000;

// The keys of every combination of the values that the filter allows in the key columns.
Result<std::optional<std::vector<sql::Value>>> SpellKeys(const Snapshot& snapshot,
                                                         const sql::Predicate& filter,
                                                         arrow::MemoryPool* pool) {
  const hudi::TableConfig& config = snapshot.config;
  if (!config.key_text_is_known) return std::nullopt;
  arrow::FieldVector fields;
  std::vector<std::vector<sql::Value>> choices;
  size_t count = 1;
  for (const std::string& path : config.key) {
    const auto type = schema::TypeAtPath(*snapshot.schema.data, path);
    auto fixed = sql::FixedValuesOf(filter, path);
    if (type == nullptr || !hudi::HasOneKeyText(*type) || !fixed || fixed->has_null)
      return std::nullopt;
    count *= fixed->values.size();
    if (count > kMostKeys) return std::nullopt;
    fields.push_back(arrow::field(path, type));
    choices.push_back(std::move(fixed->values));
  }
  std::vector<sql::Value> texts;
  if (count == 0) return texts;
  Chunk columns;
  for (size_t repeats = 1; const auto& values : choices) {
    std::vector<sql::Value> column(count);
    for (size_t row = 0; row < count; ++row) column[row] = values[row / repeats % values.size()];
    repeats *= values.size();
    const auto& type = fields[columns.size()]->type();
    columns.push_back(sql::ToColumn(column, type, pool));
  }
  const auto rows =
      arrow::RecordBatch::Make(arrow::schema(fields), static_cast<int64_t>(count), columns);
  const Result<ColumnPtr> keys = hudi::MakeRecordKeys(config, *rows, pool);
  // Spark may have written a key that we would refuse.
  if (FailedRow(keys.status())) return std::nullopt;
  ARROW_RETURN_NOT_OK(keys);
  for (int64_t row = 0; row < rows->num_rows(); ++row)
    texts.emplace_back(std::string(Strings(**keys)[row]));
  return texts;
}

// Hudi's releases put a key whose values hold a comma or a colon in different buckets.
bool HasOneBucket(std::string_view key, const hudi::TableConfig& config) {
  const auto labels = config.named_key_parts ? std::ssize(config.key) : 0;
  return labels != 1 && std::ranges::count(key, ':') == labels &&
         std::ranges::count(key, ',') == std::max<int64_t>(labels - 1, 0);
}

}  // namespace

Result<std::optional<KeyFilter>> KeyFilter::From(const Snapshot& snapshot,
                                                 const sql::Predicate& filter,
                                                 arrow::MemoryPool* pool) {
  const hudi::TableConfig& config = snapshot.config;
  if (!config.has_meta_columns) return std::nullopt;
  ARROW_ASSIGN_OR_RAISE(auto texts, SpellKeys(snapshot, filter, pool));
  if (auto given = sql::FixedValuesOf(filter, schema::kRecordKeyColumn))
    texts = std::move(given->values);
  if (!texts) return std::nullopt;
  std::ranges::sort(*texts, sql::Less);
  KeyFilter keys;
  keys.keys_ = sql::ToColumn(*texts, arrow::utf8(), pool);
  if (!config.buckets || !config.buckets_hold || !config.key_text_is_known) return keys;
  for (int64_t row = 0; row < keys.count(); ++row) {
    if (!HasOneBucket(keys.keys()[row], config)) return keys;
    keys.buckets_.insert(hudi::BucketOfKey(keys.keys()[row], config.key, *config.buckets));
  }
  keys.bucket_count_ = *config.buckets;
  return keys;
}

bool KeyFilter::Admits(const hudi::FileGroupId& group) const {
  const std::optional<int> bucket = hudi::BucketOfFileId(group.file_id);
  return !bucket || *bucket >= bucket_count_ || buckets_.contains(*bucket);
}

}  // namespace weir::scan
