#pragma once

#include <arrow/type_fwd.h>
#include <parquet/type_fwd.h>

#include <optional>
#include <vector>

#include "storage/positional_file.h"

namespace parquet {
class FileMetaDataBuilder;
class PageIndexBuilder;
}  // namespace parquet

// Parquet has checksums only for the bodies of pages. Our files also have them for the footer, the
// page index and each page's header. docs/format.md gives their form.
namespace weir::pq {

// The size and checksum of the page index, which ends where the footer starts.
struct PageIndexChecksum {
  uint32_t bytes = 0;
  uint32_t crc = 0;
};

// Writes the page index, which may be null, and the footer with `pairs` and the checksums of both.
// It throws what fails.
void WriteFileEnd(parquet::PageIndexBuilder* page_index, parquet::FileMetaDataBuilder& metadata,
                  const std::shared_ptr<arrow::KeyValueMetadata>& pairs,
                  arrow::io::OutputStream& sink);

// Fails if the footer, which starts at `offset`, does not match its checksum. Empty if it has none,
// or only one that a tool has copied from another file.
Result<std::optional<PageIndexChecksum>> VerifyFooter(std::string_view footer, int64_t offset);

// A file of ours that verifies each page's header as a read passes over it, whoever decodes it.
class HeaderCheckingFile : public PositionalFile {
 public:
  HeaderCheckingFile(std::shared_ptr<RandomAccessFile> file, int64_t size)
      : PositionalFile(size), file_(std::move(file)) {}

  // Replaces the runs of whole pages that it watches. No read may run at the same time, and no two
  // reads may ever run within one of them.
  void Watch(const std::vector<arrow::io::ReadRange>& runs);

 private:
  struct PageRun {
    int64_t begin;
    int64_t next_header;
    int64_t end;
  };

  Result<BufferPtr> ReadRange(int64_t at, int64_t size) override;
  Result<int64_t> CopyRange(int64_t at, int64_t size, void* out) override;
  Status CheckHeaders(int64_t at, std::string_view read);

  std::shared_ptr<RandomAccessFile> file_;
  std::vector<PageRun> runs_;  // In order.
};

}  // namespace weir::pq
