#include "format/parquet_properties.h"

#include <arrow/util/compression.h>
#include <parquet/properties.h>

#include <algorithm>
#include <unordered_set>

#include "format/parquet_memory.h"
#include "format/table_schema.h"

namespace weir {
namespace {

constexpr int64_t kSampleRows = 4096;

// A dictionary costs time, and pays only if values repeat. Few repeats among some thousand values
// mean that there are more distinct ones than a dictionary page holds.
bool RarelyRepeats(const arrow::ArraySpan& column) {
  const bool is_text = arrow::is_binary_like(column.type->id());
  if (column.length < kSampleRows / 4 || (!is_text && column.type->byte_width() <= 0)) return false;
  std::unordered_set<std::string_view> distinct;
  size_t sampled = 0;
  for (int64_t row = 0; row < std::min(column.length, kSampleRows); ++row) {
    if (IsNullAt(column, row)) continue;
    distinct.insert(is_text ? Strings(column)[row]
                            : FixedAt(column, row, column.type->byte_width()));
    ++sampled;
  }
  return distinct.size() * 100 > sampled * 99;
}

// Every lookup reads the key column. Snappy takes a sixth off random keys such as UUIDs, and
// doubles the time of a lookup in return.
Result<bool> SnappyBarelyHelps(const arrow::ArrayData& keys) {
  if (keys.length < kSampleRows / 4) return false;
  const std::string_view sample = Strings(keys).Span(0, keys.length).substr(0, 64 << 10);
  const auto* bytes = reinterpret_cast<const uint8_t*>(sample.data());
  ARROW_ASSIGN_OR_RAISE(const auto snappy, arrow::util::Codec::Create(arrow::Compression::SNAPPY));
  std::vector<uint8_t> packed(snappy->MaxCompressedLen(std::ssize(sample), bytes));
  ARROW_ASSIGN_OR_RAISE(const int64_t size, snappy->Compress(std::ssize(sample), bytes,
                                                             std::ssize(packed), packed.data()));
  return size > std::ssize(sample) / 4 * 3;
}

}  // namespace

Result<std::shared_ptr<parquet::WriterProperties>> ChooseParquetProperties(
    const arrow::Schema& schema, const Chunk& first_rows, const Tuning& tuning,
    const Workspace& work) {
  // Unfinished pages blur the size of the file, so together they may be only a small part of it.
  const WriterLimits limits(CountLeaves(arrow::StructType(schema.fields())),
                            std::min(tuning.target_file_bytes / 4, tuning.row_group_bytes),
                            3 * work.sizes().row_group);
  parquet::WriterProperties::Builder builder;
  if (!limits.has_page_index) builder.disable_write_page_index();
  builder.memory_pool(work.pool())
      ->compression(tuning.codec)
      ->enable_page_checksum()
      ->data_pagesize(limits.page_bytes)
      ->dictionary_pagesize_limit(limits.dictionary_bytes)
      ->write_batch_size(limits.values_per_check)
      ->disable_statistics(kSequenceColumn)
      ->disable_dictionary(kSequenceColumn)
      ->disable_dictionary(kRecordKeyColumn);
  // Arrow's default level for gzip is several times slower, for files that are barely smaller.
  if (tuning.codec == arrow::Compression::GZIP) builder.compression_level(6);
  for (size_t i = kMetaColumns.size(); i < first_rows.size(); ++i) {
    if (RarelyRepeats(*first_rows[i])) {
      builder.disable_dictionary(schema.field(static_cast<int>(i))->name());
    }
  }
  if (tuning.codec == arrow::Compression::SNAPPY && !first_rows.empty()) {
    ARROW_ASSIGN_OR_RAISE(const bool skip, SnappyBarelyHelps(*first_rows[kKeyPosition]));
    if (skip) builder.compression(kRecordKeyColumn, arrow::Compression::UNCOMPRESSED);
  }
  return builder.build();
}

}  // namespace weir
