#pragma once

#include <span>

#include "codec/parquet/reader.h"
#include "hudi/base_file/key_footer.h"
#include "scan/file_slices.h"
#include "scan/slice/projection.h"

namespace weir::scan {

// An open base file. Its streams may outlive it, but not the context or their projection. Their
// errors name the file. Its const calls are thread-safe.
class BaseFile {
 public:
  static Result<BaseFile> Open(const Context& context, const FileSlice& slice,
                               const DataFile& base);

  int64_t rows() const;
  const hudi::KeyFooter& keys() const { return keys_; }
  const pq::ParquetFile& parquet() const { return file_; }

  // A row group's least and greatest key, if its statistics have them.
  std::optional<std::pair<std::string, std::string>> KeyRangeOf(int row_group) const;
  // The least and greatest key of each of a row group's pages. Empty if the file does not tell
  // them.
  Result<std::vector<pq::BoundedSpan>> KeyRangesOfPages(int row_group) const;

  // The row groups that may hold one of `keys`, which are sorted: by their statistics, and by the
  // file's key range and Bloom filter.
  Result<std::vector<int>> RowGroupsFor(Strings keys, int64_t count) const;

  // Makes the calls that read all rows read only these row groups, which are in order.
  void Narrow(std::vector<int> row_groups) { row_groups_ = std::move(row_groups); }
  const std::vector<int>& row_groups() const { return row_groups_; }

  // The payload alone, in the file's order.
  Result<std::unique_ptr<ChunkStream>> ReadPayload(const Projection& projection) const;
  // One row group as versions, in the file's order.
  Result<std::unique_ptr<ChunkStream>> ReadVersions(const Projection& projection,
                                                    int row_group) const;
  // All rows as versions, in the file's order, in chunks of the size for a spine.
  Result<std::unique_ptr<ChunkStream>> ReadAllVersions(const Projection& projection) const;
  // As ReadAllVersions, for at least these rows.
  Result<std::unique_ptr<ChunkStream>> ReadSpans(const Projection& projection,
                                                 std::vector<pq::RowSpan> spans) const;
  // All rows as versions, sorted by key. A file that is not marked as sorted goes through a spine.
  Result<std::unique_ptr<ChunkStream>> ReadSorted(const Projection& projection,
                                                  int64_t chunk_bytes) const;

  // Checks what a read of all versions spares: the page index, and the key's twin.
  Status CheckSparedParts() const;

 private:
  Result<std::unique_ptr<ChunkStream>> Read(const Projection& projection, bool as_versions,
                                            const std::vector<int>& row_groups,
                                            int64_t chunk_bytes) const;
  Result<std::unique_ptr<ChunkStream>> Stream(
      Result<std::shared_ptr<arrow::RecordBatchReader>> batches, const Projection& projection,
      bool as_versions) const;

  const Context* context_ = nullptr;
  std::string description_;
  pq::ParquetFile file_;
  hudi::KeyFooter keys_;
  std::vector<int> row_groups_;
};

// The rows of a base file that may have given keys, by the bounds of its row groups and pages. The
// file must outlive this.
class KeySpans {
 public:
  KeySpans(const BaseFile& file, arrow::MemoryPool* pool);

  Status Require(const arrow::ArrayData& keys);

  // In order.
  std::vector<pq::RowSpan> Spans() const;

 private:
  struct RowGroup {
    pq::BoundedSpan whole;
    std::vector<pq::BoundedSpan> pages;  // Found when a key is within its bounds.
    std::vector<bool> is_required;       // By page.
  };

  const BaseFile& file_;
  arrow::MemoryPool* pool_;
  std::vector<RowGroup> row_groups_;
};

}  // namespace weir::scan
