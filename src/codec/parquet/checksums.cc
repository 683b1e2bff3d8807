#include "codec/parquet/checksums.h"

#include <arrow/util/key_value_metadata.h>
#include <parquet/metadata.h>
#include <parquet/page_index.h>

#include <charconv>

#include "base/hash.h"
#include "codec/parquet/pages/page_header.h"

namespace weir::pq {
namespace {

// Its value is the tag and four numbers: the footer's checksum, that of the value's own place, and
// the size and checksum of the page index.
constexpr const char* kFooterChecksumKey = "weir.checksums.v1";
constexpr std::string_view kFooterChecksumTag = "weir.crc32:";
constexpr size_t kFooterChecksumNumbers = 4;

class ChecksummingSink : public arrow::io::OutputStream {
 public:
  explicit ChecksummingSink(arrow::io::OutputStream& sink) : sink_(sink) {}

  const PageIndexChecksum& checksum() const { return checksum_; }

  Status Write(const void* data, int64_t size) override {
    const std::string_view bytes(static_cast<const char*>(data), size);
    checksum_ = {static_cast<uint32_t>(checksum_.bytes + size), Crc32(bytes, checksum_.crc)};
    return sink_.Write(data, size);
  }

  Result<int64_t> Tell() const override { return sink_.Tell(); }
  Status Close() override { return Status::OK(); }
  bool closed() const override { return false; }

 private:
  arrow::io::OutputStream& sink_;
  PageIndexChecksum checksum_;
};

// `numbers` is where they start in the footer. In any other file they would stand elsewhere.
std::string PlaceOfNumbers(std::string_view footer, int64_t offset, size_t numbers) {
  return Hex32(Crc32(Concat(offset, " ", footer.size(), " ", numbers)));
}

// Covers all of the footer but the first number, where the result is stored.
std::string ChecksumOfFooter(std::string_view footer, size_t numbers) {
  return Hex32(Crc32(footer.substr(numbers + kHex32Digits), Crc32(footer.substr(0, numbers))));
}

}  // namespace

void WriteFileEnd(parquet::PageIndexBuilder* page_index, parquet::FileMetaDataBuilder& metadata,
                  const std::shared_ptr<arrow::KeyValueMetadata>& pairs,
                  arrow::io::OutputStream& sink) {
  ChecksummingSink index_sink(sink);
  if (page_index != nullptr) {
    parquet::PageIndexLocation location;
    page_index->Finish();
    page_index->WriteTo(&index_sink, &location);
    metadata.SetPageIndexLocation(location);
  }
  const PageIndexChecksum& index = index_sink.checksum();
  pairs->Append(kFooterChecksumKey, Concat(kFooterChecksumTag, Hex32(0), Hex32(0),
                                           Hex32(index.bytes), Hex32(index.crc)));
  std::string footer = metadata.Finish(pairs)->SerializeToString();
  const size_t numbers = footer.rfind(kFooterChecksumTag) + kFooterChecksumTag.size();
  footer.replace(numbers + kHex32Digits, kHex32Digits,
                 PlaceOfNumbers(footer, OrThrow(sink.Tell()), numbers));
  footer.replace(numbers, kHex32Digits, ChecksumOfFooter(footer, numbers));
  const auto length = static_cast<uint32_t>(footer.size());
  OrThrow(sink.Write(footer));
  OrThrow(sink.Write(&length, sizeof length));
  OrThrow(sink.Write("PAR1"));
}

Result<std::optional<PageIndexChecksum>> VerifyFooter(std::string_view footer, int64_t offset) {
  // A bound of a column may hold the tag too.
  for (size_t at = footer.find(kFooterChecksumTag); at != std::string_view::npos;
       at = footer.find(kFooterChecksumTag, at + 1)) {
    const size_t numbers = at + kFooterChecksumTag.size();
    if (footer.size() - numbers < kFooterChecksumNumbers * kHex32Digits) break;
    const auto text = [&](size_t i) {
      return footer.substr(numbers + (i * kHex32Digits), kHex32Digits);
    };
    if (text(1) != PlaceOfNumbers(footer, offset, numbers)) continue;
    if (text(0) != ChecksumOfFooter(footer, numbers))
      return Corrupt("its footer does not match its checksum; restore the file from a backup");
    PageIndexChecksum index;
    std::from_chars(text(2).data(), text(2).data() + kHex32Digits, index.bytes, 16);
    std::from_chars(text(3).data(), text(3).data() + kHex32Digits, index.crc, 16);
    return index;
  }
  return std::nullopt;
}

void HeaderCheckingFile::Watch(const std::vector<arrow::io::ReadRange>& runs) {
  runs_.clear();
  for (const auto& [offset, length] : runs) runs_.push_back({offset, offset, offset + length});
  std::ranges::sort(runs_, {}, &PageRun::begin);
}

Result<PositionalFile::BufferPtr> HeaderCheckingFile::ReadRange(int64_t at, int64_t size) {
  ARROW_ASSIGN_OR_RAISE(BufferPtr read, file_->ReadAt(at, size));
  ARROW_RETURN_NOT_OK(CheckHeaders(at, std::string_view(*read)));
  return read;
}

Result<int64_t> HeaderCheckingFile::CopyRange(int64_t at, int64_t size, void* out) {
  ARROW_ASSIGN_OR_RAISE(const int64_t read, file_->ReadAt(at, size, out));
  ARROW_RETURN_NOT_OK(CheckHeaders(at, {static_cast<const char*>(out), static_cast<size_t>(read)}));
  return read;
}

Status HeaderCheckingFile::CheckHeaders(int64_t at, std::string_view read) {
  const auto after = std::ranges::upper_bound(runs_, at, {}, &PageRun::begin);
  if (after == runs_.begin() || at >= std::prev(after)->end) return Status::OK();
  PageRun& run = *std::prev(after);
  const int64_t read_end = at + std::ssize(read);
  while (run.next_header < std::min(read_end, run.end)) {
    const int64_t start = run.next_header;
    const int64_t size = std::min(PageHeader::kMostSerializedBytes, run.end - start);
    BufferPtr apart;
    if (start < at || start + size > read_end)
      ARROW_RETURN_NOT_OK(file_->ReadAt(start, size).Value(&apart));
    const std::string_view bytes =
        apart != nullptr ? std::string_view(*apart) : read.substr(start - at, size);
    ARROW_ASSIGN_OR_RAISE(const std::optional<PageHeader> header,
                          PageHeader::Read([&](int64_t) { return bytes; }));
    if (!header || !bytes.starts_with(header->Serialize())) {
      return Corrupt("a page's header does not match its checksum; restore the file from a backup");
    }
    run.next_header += header->own_bytes + header->stored_bytes;
  }
  return Status::OK();
}

}  // namespace weir::pq
