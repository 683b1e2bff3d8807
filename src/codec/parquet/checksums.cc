#include "codec/parquet/checksums.h"

#include <arrow/util/key_value_metadata.h>
#include <parquet/metadata.h>
#include <parquet/page_index.h>

#include <charconv>

#include "base/hash.h"
#include "base/varint.h"
#include "codec/parquet/pages/page_header.h"

namespace weir::pq {
namespace {

// Its value is the tag and these numbers.
constexpr const char* kFooterChecksumKey = "weir.checksums.v2";
constexpr std::string_view kFooterChecksumTag = "weir.crc32.v2:";
enum FooterNumber : uint8_t {
  kFooterCrc,  // Of all but the gap and this number.
  kPlaceCrc,   // Of where the numbers stand, which in any other file would be elsewhere.
  kIndexBytes,
  kIndexCrc,
  kGapStart,  // In the footer.
  kGapBytes,
  kGapCrc,
  kFooterNumbers
};

class ChecksummingSink : public arrow::io::OutputStream {
 public:
  explicit ChecksummingSink(arrow::io::OutputStream& sink) : sink_(sink) {}

  const CheckedRange& checksum() const { return checksum_; }

  Status Write(const void* data, int64_t size) override {
    const std::string_view bytes(static_cast<const char*>(data), size);
    checksum_ = {0, static_cast<uint32_t>(checksum_.bytes + size), Crc32(bytes, checksum_.crc)};
    return sink_.Write(data, size);
  }

  Result<int64_t> Tell() const override { return sink_.Tell(); }
  Status Close() override { return Status::OK(); }
  bool closed() const override { return false; }

 private:
  arrow::io::OutputStream& sink_;
  CheckedRange checksum_;
};

// `numbers` is where they start in the footer.
uint32_t ChecksumOfPlace(arrow::io::ReadRange footer, int64_t numbers) {
  return Crc32(Concat(footer.offset, " ", footer.length, " ", numbers));
}

size_t NumbersIn(std::string_view end) {
  return end.rfind(kFooterChecksumTag) + kFooterChecksumTag.size();
}

std::string ChecksumOfFooter(std::string_view before, std::string_view after) {
  const size_t numbers = NumbersIn(after);
  return Hex32(
      Crc32(after.substr(numbers + kHex32Digits), Crc32(after.substr(0, numbers), Crc32(before))));
}

// Where Thrift has put the value, with its length.
std::string_view FindValue(std::string_view footer, const std::string& value) {
  std::string stored;
  AppendUnsignedVarint(value.size(), stored);
  stored += value;
  return footer.substr(footer.rfind(stored), stored.size());
}

}  // namespace

void WriteFileEnd(parquet::PageIndexBuilder* page_index, parquet::FileMetaDataBuilder& metadata,
                  const std::shared_ptr<arrow::KeyValueMetadata>& pairs, const std::string& gap_key,
                  arrow::io::OutputStream& sink) {
  ChecksummingSink index_sink(sink);
  if (page_index != nullptr) {
    parquet::PageIndexLocation location;
    page_index->Finish();
    page_index->WriteTo(&index_sink, &location);
    metadata.SetPageIndexLocation(location);
  }
  pairs->Append(kFooterChecksumKey,
                Concat(kFooterChecksumTag, std::string(kFooterNumbers * kHex32Digits, '0')));
  std::string footer = metadata.Finish(pairs)->SerializeToString();
  const std::string_view all = footer;
  const int gap_pair = pairs->FindKey(gap_key);
  const std::string_view gap =
      gap_pair < 0 ? all.substr(0, 0) : FindValue(all, pairs->value(gap_pair));
  const size_t gap_start = gap.data() - all.data();
  const size_t numbers = NumbersIn(all);
  const auto set = [&](FooterNumber which, const std::string& digits) {
    std::ranges::copy(digits, &footer[numbers + (which * kHex32Digits)]);
  };
  set(kPlaceCrc, Hex32(ChecksumOfPlace({OrThrow(sink.Tell()), std::ssize(footer)},
                                       static_cast<int64_t>(numbers))));
  set(kIndexBytes, Hex32(index_sink.checksum().bytes));
  set(kIndexCrc, Hex32(index_sink.checksum().crc));
  set(kGapStart, Hex32(gap_start));
  set(kGapBytes, Hex32(gap.size()));
  set(kGapCrc, Hex32(Crc32(gap)));
  set(kFooterCrc, ChecksumOfFooter(all.substr(0, gap_start), all.substr(gap_start + gap.size())));
  const auto length = static_cast<uint32_t>(footer.size());
  OrThrow(sink.Write(footer));
  OrThrow(sink.Write(&length, sizeof length));
  OrThrow(sink.Write("PAR1"));
}

std::optional<FooterChecksums> FindChecksums(std::string_view end, arrow::io::ReadRange place) {
  if (end.rfind(kFooterChecksumTag) == std::string_view::npos) return std::nullopt;
  const size_t numbers = NumbersIn(end);
  if (end.size() - numbers < kFooterNumbers * kHex32Digits) return std::nullopt;
  const auto number = [&](FooterNumber which) {
    const char* digits = &end[numbers + (which * kHex32Digits)];
    uint32_t value = 0;
    std::from_chars(digits, digits + kHex32Digits, value, 16);
    return value;
  };
  const int64_t in_footer = place.length - std::ssize(end) + static_cast<int64_t>(numbers);
  if (number(kPlaceCrc) != ChecksumOfPlace(place, in_footer)) return std::nullopt;
  // A gap that damage has put beyond the numbers is taken for none, and the checksum then fails.
  const int64_t last = in_footer - std::ssize(kFooterChecksumTag);
  const bool has_gap = int64_t{number(kGapStart)} + number(kGapBytes) <= last;
  return FooterChecksums{
      {place.offset - number(kIndexBytes), number(kIndexBytes), number(kIndexCrc)},
      has_gap ? CheckedRange{place.offset + number(kGapStart), number(kGapBytes), number(kGapCrc)}
              : CheckedRange{place.offset}};
}

Result<std::string> JoinFooter(std::string_view before, std::string_view after) {
  if (after.substr(NumbersIn(after), kHex32Digits) != ChecksumOfFooter(before, after))
    return Corrupt("its footer does not match its checksum; restore the file from a backup");
  return std::string(before).append(before.empty() ? 0 : 1, '\0').append(after);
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
