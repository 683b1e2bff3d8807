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
// page index and each page's header. docs/reference/format.md gives their form.
namespace weir::pq {

// Bytes of a file, and their checksum.
struct CheckedRange {
  int64_t offset = 0;
  uint32_t bytes = 0;
  uint32_t crc = 0;
};

struct FooterChecksums {
  CheckedRange page_index;  // It ends where the footer starts.
  // The value of one pair, with its length before it. It is large and seldom wanted, so it is left
  // out of the footer's checksum, and is not read with the footer. It may have no bytes.
  CheckedRange gap;
};

// Writes the page index, which may be null, and the footer with `pairs` and the checksums of both.
// The pair with `gap_key`, if there is one, is the gap. It throws what fails.
void WriteFileEnd(parquet::PageIndexBuilder* page_index, parquet::FileMetaDataBuilder& metadata,
                  const std::shared_ptr<arrow::KeyValueMetadata>& pairs, const std::string& gap_key,
                  arrow::io::OutputStream& sink);

// The checksums of the footer at `place`, if they are within `end`, which is its last bytes. Empty
// also if a tool has copied them from another file.
std::optional<FooterChecksums> FindChecksums(std::string_view end, arrow::io::ReadRange place);

// The footer with an empty value in its gap, from its bytes before and after that. Fails if they do
// not match their checksum.
Result<std::string> JoinFooter(std::string_view before, std::string_view after);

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
