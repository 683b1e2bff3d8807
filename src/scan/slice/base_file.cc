#include "scan/slice/base_file.h"

#include <arrow/array/array_base.h>
#include <arrow/record_batch.h>
#include <arrow/util/iterator.h>
#include <parquet/metadata.h>
#include <parquet/schema.h>
#include <parquet/statistics.h>

#include <ranges>

#include "base/text.h"
#include "hudi/base_file/statistics.h"
#include "spine/spine.h"

namespace weir::scan {
namespace {

class BaseFileStream : public ChunkStream {
 public:
  BaseFileStream(std::shared_ptr<arrow::RecordBatchReader> batches, const Projection& projection,
                 bool as_versions, bool is_log, std::string description, arrow::MemoryPool* pool)
      : batches_(std::move(batches)),
        projection_(projection),
        as_versions_(as_versions),
        is_log_(is_log),
        description_(std::move(description)),
        pool_(pool) {}

  Result<std::optional<Chunk>> Next() override { return InTableFile(description_, Convert()); }

 private:
  Result<std::optional<Chunk>> Convert() {
    ARROW_ASSIGN_OR_RAISE(auto batch, batches_->Next());
    if (batch == nullptr) return std::nullopt;
    if (as_versions_) return projection_.ToVersions(*batch, is_log_, pool_);
    return projection_.ToPayload(*batch, pool_);
  }

  std::shared_ptr<arrow::RecordBatchReader> batches_;
  const Projection& projection_;
  bool as_versions_;
  bool is_log_;
  std::string description_;
  arrow::MemoryPool* pool_;
};

// As ParquetFile::ReadSpans, but if both the key and its twin are wanted, one array serves for
// both.
Result<std::shared_ptr<arrow::RecordBatchReader>> ReadSparingTwin(
    const pq::ParquetFile& file, const std::string& twin, const std::vector<pq::RowSpan>& spans,
    const arrow::Schema& wanted, int64_t batch_bytes) {
  const int position = wanted.GetFieldIndex(twin);
  const auto field = file.schema()->GetFieldByName(twin);
  const auto key = file.schema()->GetFieldByName(schema::kRecordKeyColumn);
  if (position < 0 || field == nullptr || key == nullptr || field == key ||
      !field->type()->Equals(key->type()) || wanted.GetFieldIndex(schema::kRecordKeyColumn) < 0) {
    return file.ReadSpans(spans, wanted, batch_bytes);
  }
  ARROW_ASSIGN_OR_RAISE(const auto others, wanted.RemoveField(position));
  // What follows may well copy the two apart, so the batches allow for the twin.
  ARROW_ASSIGN_OR_RAISE(auto decoded, file.ReadSpans(spans, *others, batch_bytes / 4 * 3));
  ARROW_ASSIGN_OR_RAISE(const auto schema, decoded->schema()->AddField(0, field));
  const int key_column = decoded->schema()->GetFieldIndex(schema::kRecordKeyColumn);
  const auto next = [decoded, schema, key_column]() -> Result<std::shared_ptr<arrow::RecordBatch>> {
    ARROW_ASSIGN_OR_RAISE(auto batch, decoded->Next());
    if (batch == nullptr) return batch;
    Chunk columns = batch->column_data();
    columns.insert(columns.begin(), batch->column_data(key_column));
    return arrow::RecordBatch::Make(schema, batch->num_rows(), std::move(columns));
  };
  return arrow::RecordBatchReader::MakeFromIterator(arrow::MakeFunctionIterator(next), schema);
}

Status CompareWithKey(const pq::ParquetFile& file, const std::string& twin, int64_t batch_bytes) {
  const auto field = file.schema()->GetFieldByName(twin);
  const auto key = file.schema()->GetFieldByName(schema::kRecordKeyColumn);
  if (field == nullptr || key == nullptr) return Status::OK();
  ARROW_ASSIGN_OR_RAISE(const auto batches,
                        file.Read(file.AllRowGroups(), arrow::Schema({key, field}), batch_bytes));
  for (const auto& batch : *batches) {
    ARROW_RETURN_NOT_OK(batch);
    if (!(*batch)->column(0)->Equals((*batch)->column(1)))
      return Corrupt("its column ", Quoted(twin), " does not have the rows' keys");
  }
  return Status::OK();
}

}  // namespace

Result<BaseFile> BaseFile::Open(const Context& context, const FileSlice& slice,
                                const DataFile& base) {
  ARROW_ASSIGN_OR_RAISE(auto file,
                        OpenDataFile(context, slice.PathOf(base), HintsFor(context, base)));
  return Open(context, slice.PathOf(base), std::move(file));
}

Result<BaseFile> BaseFile::OfBlock(const Context& context, const std::string& path,
                                   std::shared_ptr<arrow::io::RandomAccessFile> content) {
  ARROW_ASSIGN_OR_RAISE(BaseFile block, Open(context, path, std::move(content)));
  block.is_log_ = true;
  const auto name = hudi::DataFileName::Parse(NameOf(path));
  block.keys_ = hudi::KeyFooter::Read(block.file_.metadata().key_value_metadata().get(),
                                      name ? name->file_id : "");
  return block;
}

Result<BaseFile> BaseFile::Open(const Context& context, const std::string& path,
                                std::shared_ptr<arrow::io::RandomAccessFile> file) {
  BaseFile opened;
  opened.context_ = &context;
  opened.description_ = context.storage->Describe(path);
  ARROW_ASSIGN_OR_RAISE(
      opened.file_,
      InTableFile(opened.description_,
                  pq::ParquetFile::Open(std::move(file), context.work, context.remote_fetcher())));
  for (const int row_group : opened.file_.AllRowGroups())
    opened.spans_.push_back(opened.file_.WholeOf(row_group));
  opened.keys_ = hudi::KeyFooter::Read(opened.file_.metadata().key_value_metadata().get(),
                                       std::string(NameOf(path)));
  return opened;
}

void BaseFile::Narrow(const std::vector<int>& row_groups) {
  std::erase_if(spans_, [&](const pq::RowSpan& span) {
    return !std::ranges::binary_search(row_groups, span.row_group);
  });
}

std::vector<int> BaseFile::row_groups() const {
  std::vector<int> all;
  for (const pq::RowSpan& span : spans_) {
    if (all.empty() || all.back() != span.row_group) all.push_back(span.row_group);
  }
  return all;
}

int64_t BaseFile::rows() const { return file_.metadata().num_rows(); }

std::optional<std::pair<std::string, std::string>> BaseFile::KeyRangeOf(int row_group) const {
  const int key_column = file_.metadata().schema()->ColumnIndex(schema::kRecordKeyColumn);
  if (key_column < 0) return std::nullopt;
  const auto statistics =
      file_.metadata().RowGroup(row_group)->ColumnChunk(key_column)->statistics();
  if (statistics == nullptr || !statistics->HasMinMax()) return std::nullopt;
  return std::pair(statistics->EncodeMin(), statistics->EncodeMax());
}

Result<std::vector<pq::BoundedSpan>> BaseFile::KeyRangesOfPages(int row_group) const {
  const int key_column = file_.metadata().schema()->ColumnIndex(schema::kRecordKeyColumn);
  if (key_column < 0) return std::vector<pq::BoundedSpan>();
  return InTableFile(description_, file_.PagesOf(row_group, key_column));
}

// The Bloom filter is worth reading if it takes far less than the pages of keys that it could
// spare.
bool BaseFile::IsFilterWorthReading(int64_t keys) const {
  constexpr int64_t kFreeBytes = 16 * kKiB;
  constexpr int64_t kPageBytes = 128 * kKiB;
  if (file_.gap_bytes() <= kFreeBytes || !keys_.sorted) return true;
  int64_t key_bytes = 0;
  for (const int row_group : file_.AllRowGroups()) {
    key_bytes += file_.metadata()
                     .RowGroup(row_group)
                     ->ColumnChunk(schema::kKeyPosition)
                     ->total_compressed_size();
  }
  return 4 * file_.gap_bytes() <= std::min(key_bytes, keys * kPageBytes);
}

Result<std::optional<hudi::KeyHashes>> BaseFile::Hashes() const {
  return InTableFile(description_, hudi::KeyHashes::Of(file_));
}

Result<PoolVector<hudi::KeyHashes::Match>> BaseFile::Find(const hudi::KeyHashes& hashes,
                                                          Strings keys, int64_t count) const {
  const auto [begin, end] = keys_.RowsInRange(keys, count);
  return InTableFile(description_,
                     hashes.Find(keys, begin, end, context_->remote_fetcher(), context_->pool()));
}

Result<std::vector<pq::RowSpan>> BaseFile::SpansFor(Strings keys, int64_t count) const {
  // A span costs about as much as this many rows more in the one before.
  constexpr int64_t kMostRowsBetween = 8192;
  ARROW_ASSIGN_OR_RAISE(const std::optional<hudi::KeyHashes> hashes, Hashes());
  if (hashes) {
    ARROW_ASSIGN_OR_RAISE(const auto matches, Find(*hashes, keys, count));
    std::vector<pq::RowSpan> spans;
    for (const hudi::KeyHashes::Match& match : matches) {
      const auto row_group = static_cast<int>(match.row_group);
      if (spans.empty() || spans.back().row_group != row_group || match.row < spans.back().first ||
          match.row > spans.back().first + spans.back().rows + kMostRowsBetween)
        spans.push_back({row_group, match.row});
      spans.back().rows = match.row + 1 - spans.back().first;
    }
    return spans;
  }
  BaseFile narrowed = *this;
  ARROW_ASSIGN_OR_RAISE(const std::vector<int> row_groups, RowGroupsFor(keys, count));
  narrowed.Narrow(row_groups);
  if (!keys_.sorted || rows() <= kMostRowsBetween) return narrowed.spans_;
  KeySpans spans(narrowed);
  ARROW_RETURN_NOT_OK(spans.Require(keys, count));
  return spans.Spans();
}

Status BaseFile::NarrowToKeys(ChunkStream& keys) {
  KeySpans spans(*this);
  ARROW_RETURN_NOT_OK(ForEachChunk(keys, [&](const Chunk& some) {
    return spans.Require(Strings(*some[hudi::kKeyColumn]), RowCount(some));
  }));
  NarrowTo(spans.Spans());
  return Status::OK();
}

Result<std::vector<int>> BaseFile::RowGroupsFor(Strings keys, int64_t count) const {
  const auto [begin, end] = keys_.RowsInRange(keys, count);
  if (begin == end) return std::vector<int>();
  Reservation filter_memory(*context_->budget);
  std::optional<bloom::BloomFilter> filter;
  if (IsFilterWorthReading(end - begin)) {
    ARROW_RETURN_NOT_OK(filter_memory.Resize(2 * hudi::BloomFilterBytes(file_)));
    ARROW_ASSIGN_OR_RAISE(filter, InTableFile(description_, hudi::ReadBloomFilter(file_)));
  }

  // One key that passes settles a row group, so most are never tested.
  constexpr int64_t kKeysAtOnce = 64;
  constexpr uint8_t kUntested = 2;
  auto maybe = MakePoolVector<uint8_t>(context_->pool(), end, filter ? kUntested : 1);
  const auto passes = [&](int64_t row) {
    if (maybe[row] == kUntested) {
      filter->Test(keys, row, std::span(maybe).subspan(row, std::min(kKeysAtOnce, end - row)));
    }
    return maybe[row] == 1;
  };
  std::vector<int> row_groups = this->row_groups();
  std::erase_if(row_groups, [&](int row_group) {
    const auto range = KeyRangeOf(row_group);
    const int64_t first = range ? keys.Seek(range->first, begin, end) : begin;
    const int64_t last = range ? keys.Seek(range->second + '\0', first, end) : end;
    return std::ranges::none_of(std::views::iota(first, last), passes);
  });
  return row_groups;
}

Result<std::unique_ptr<ChunkStream>> BaseFile::ReadPayload(const Projection& projection) const {
  return Read(projection, /*as_versions=*/false, spans_, context_->sizes().chunk);
}

Result<std::unique_ptr<ChunkStream>> BaseFile::ReadVersions(const Projection& projection,
                                                            const pq::RowSpan& span) const {
  // Chunks that stay in the processor's cache, since the caller looks at few of their rows.
  return Read(projection, /*as_versions=*/true, {span}, context_->sizes().chunk / 8);
}

Result<std::unique_ptr<ChunkStream>> BaseFile::ReadAllVersions(const Projection& projection,
                                                               int64_t chunk_bytes) const {
  return Read(projection, /*as_versions=*/true, spans_, chunk_bytes);
}

Result<std::unique_ptr<ChunkStream>> BaseFile::ReadSorted(const Projection& projection,
                                                          int64_t chunk_bytes) const {
  if (keys_.sorted) return ReadAllVersions(projection, chunk_bytes);
  ARROW_ASSIGN_OR_RAISE(const auto rows, ReadAllVersions(projection, context_->sizes().run));
  spine::Spine spine(/*supersedes=*/nullptr, context_->work);
  ARROW_RETURN_NOT_OK(spine.InsertAll(*rows));
  return spine.Scan(0, chunk_bytes);
}

Status BaseFile::CheckSparedParts() const {
  ARROW_RETURN_NOT_OK(At(description_, file_.VerifyPageIndex() & file_.ReadGap().status()));
  ARROW_ASSIGN_OR_RAISE(const std::optional<hudi::KeyHashes> hashes, Hashes());
  if (hashes)
    ARROW_RETURN_NOT_OK(
        At(description_, Blame(ErrorKind::kCorrupt, hashes->Verify(context_->pool()))));
  const Status same = CompareWithKey(file_, keys_.twin, context_->sizes().chunk);
  return At(description_, Blame(ErrorKind::kCorrupt, same));
}

Result<std::unique_ptr<ChunkStream>> BaseFile::Read(const Projection& projection, bool as_versions,
                                                    const std::vector<pq::RowSpan>& spans,
                                                    int64_t chunk_bytes) const {
  auto batches = as_versions ? ReadSparingTwin(file_, keys_.twin, spans,
                                               projection.columns_to_read(), chunk_bytes)
                             : hudi::ReadSparingConstants(file_, spans, *projection.payload(),
                                                          chunk_bytes, context_->pool());
  ARROW_ASSIGN_OR_RAISE(auto opened, InTableFile(description_, std::move(batches)));
  return std::make_unique<BaseFileStream>(std::move(opened), projection, as_versions, is_log_,
                                          description_, context_->pool());
}

KeySpans::KeySpans(const BaseFile& file) : file_(file) {
  for (const int index : file.row_groups())
    row_groups_.push_back({{file.parquet().WholeOf(index), file.KeyRangeOf(index)}});
}

Status KeySpans::Require(Strings keys, int64_t count) {
  const auto may_hold_one = [&](const pq::BoundedSpan& rows) {
    if (!rows.bounds) return true;
    const int64_t first = keys.Seek(rows.bounds->first, 0, count);
    return first < count && keys[first] <= rows.bounds->second;
  };
  for (RowGroup& group : row_groups_) {
    if (!may_hold_one(group.whole)) continue;
    if (group.pages.empty()) {
      ARROW_ASSIGN_OR_RAISE(group.pages, file_.KeyRangesOfPages(group.whole.span.row_group));
      if (group.pages.empty()) group.pages = {group.whole};
      group.is_required.resize(group.pages.size());
    }
    for (size_t i = 0; i < group.pages.size(); ++i) {
      if (may_hold_one(group.pages[i])) group.is_required[i] = true;
    }
  }
  return Status::OK();
}

// Each span costs the dictionaries and part of a page again, so a gap of one page is read too.
std::vector<pq::RowSpan> KeySpans::Spans() const {
  std::vector<pq::RowSpan> spans;
  for (const RowGroup& group : row_groups_) {
    for (size_t i = 0; i < group.pages.size(); ++i) {
      if (!group.is_required[i]) continue;
      const pq::RowSpan& page = group.pages[i].span;
      if ((i > 0 && group.is_required[i - 1]) || (i > 1 && group.is_required[i - 2])) {
        spans.back().rows = page.first + page.rows - spans.back().first;
      } else {
        spans.push_back(page);
      }
    }
  }
  return spans;
}

}  // namespace weir::scan
