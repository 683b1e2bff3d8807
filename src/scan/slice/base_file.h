#pragma once

#include <span>

#include "codec/parquet/reader.h"
#include "hudi/base_file/key_footer.h"
#include "hudi/base_file/key_hashes.h"
#include "scan/file_slices.h"
#include "scan/slice/projection.h"

namespace weir::scan {

// An open base file, or a Parquet log block, which is much the same. Its streams may outlive it,
// but not the context or their projection. Their errors name the file. Its const calls are
// thread-safe.
class BaseFile {
 public:
  static Result<BaseFile> Open(const Context& context, const FileSlice& slice,
                               const DataFile& base);
  // `content` is that of a block of the log at `path`.
  static Result<BaseFile> OfBlock(const Context& context, const std::string& path,
                                  std::shared_ptr<arrow::io::RandomAccessFile> content);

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

  // The rows that may have one of them, as closely as the file's hashes or page index tell.
  Result<std::vector<pq::RowSpan>> SpansFor(Strings keys, int64_t count) const;
  // Empty if the file has none.
  Result<std::optional<hudi::KeyHashes>> Hashes() const;
  Result<PoolVector<hudi::KeyHashes::Match>> Find(const hudi::KeyHashes& hashes, Strings keys,
                                                  int64_t count) const;

  // These make the calls that read all rows read only some, which are given in order. Those calls
  // may give more of a row group, where they cannot find its pages.
  void Narrow(const std::vector<int>& row_groups);
  void NarrowTo(std::vector<pq::RowSpan> spans) { spans_ = std::move(spans); }
  // To the pages that may hold the sorted keys in the first column.
  Status NarrowToKeys(ChunkStream& keys);
  std::vector<int> row_groups() const;
  const std::string& description() const { return description_; }

  // The payload alone, in the file's order.
  Result<std::unique_ptr<ChunkStream>> ReadPayload(const Projection& projection) const;
  // At least these rows as versions, in the file's order.
  Result<std::unique_ptr<ChunkStream>> ReadVersions(const Projection& projection,
                                                    const pq::RowSpan& span) const;
  // All rows as versions, in the file's order.
  Result<std::unique_ptr<ChunkStream>> ReadAllVersions(const Projection& projection,
                                                       int64_t chunk_bytes) const;
  // All rows as versions, sorted by key. A file that is not marked as sorted goes through a spine.
  Result<std::unique_ptr<ChunkStream>> ReadSorted(const Projection& projection,
                                                  int64_t chunk_bytes) const;

  // Checks what a read of all versions spares: the indexes, the Bloom filter and the key's twin.
  Status CheckSparedParts() const;

 private:
  static Result<BaseFile> Open(const Context& context, const std::string& path,
                               std::shared_ptr<arrow::io::RandomAccessFile> file);
  bool IsFilterWorthReading(int64_t keys) const;
  Result<std::unique_ptr<ChunkStream>> Read(const Projection& projection, bool as_versions,
                                            const std::vector<pq::RowSpan>& spans,
                                            int64_t chunk_bytes) const;

  const Context* context_ = nullptr;
  std::string description_;
  pq::ParquetFile file_;
  hudi::KeyFooter keys_;
  bool is_log_ = false;
  std::vector<pq::RowSpan> spans_;
};

// The rows of a base file that may have given keys, by the bounds of its row groups and pages. The
// file must outlive this.
class KeySpans {
 public:
  explicit KeySpans(const BaseFile& file);

  // The keys of each call must be sorted.
  Status Require(Strings keys, int64_t count);

  // In order.
  std::vector<pq::RowSpan> Spans() const;

 private:
  struct RowGroup {
    pq::BoundedSpan whole;
    std::vector<pq::BoundedSpan> pages;  // Found when a key is within its bounds.
    std::vector<bool> is_required;       // By page.
  };

  const BaseFile& file_;
  std::vector<RowGroup> row_groups_;
};

}  // namespace weir::scan
