#include "codec/parquet/pages/page_header.h"

#include "base/hash.h"
#include "base/units.h"
#include "base/varint.h"

namespace weir::pq {
namespace {

// The types of Thrift's compact protocol that a page header has.
enum ThriftType : uint8_t {
  kStop = 0,
  kTrue = 1,
  kFalse = 2,
  kInt16 = 4,
  kInt32 = 5,
  kInt64 = 6,
  kBinary = 8,
  kStruct = 12,
};

// After a failure it yields zeros.
class HeaderParser {
 public:
  explicit HeaderParser(std::string_view bytes) : bytes_(bytes) {}

  bool ran_out() const { return at_ > bytes_.size(); }

  std::optional<PageHeader> Parse() {
    ReadStruct(0);
    header_.own_bytes = static_cast<int64_t>(at_);
    const bool is_plausible =
        header_.unpacked_bytes >= 0 && header_.stored_bytes >= 0 && header_.values >= 0;
    return ok() && is_plausible ? std::optional(header_) : std::nullopt;
  }

 private:
  bool ok() const { return !is_malformed_ && !ran_out(); }

  void ReadStruct(int depth) {
    constexpr int kMostDepth = 8;
    is_malformed_ |= depth >= kMostDepth;
    for (int64_t field = 0; ok();) {
      const uint8_t tag = Byte();
      const int type = tag & 0xF;
      if (type == kStop) return;
      field = tag >> 4 == 0 ? Signed() : field + (tag >> 4);
      if (type == kStruct) {
        ReadStruct(depth + 1);
      } else if (type == kBinary) {
        const auto size = static_cast<uint32_t>(Unsigned());
        at_ += size;
      } else if (type == kInt16 || type == kInt32 || type == kInt64) {
        Note(depth, field, Signed());
      } else if (type != kTrue && type != kFalse) {
        is_malformed_ = true;
      }
    }
  }

  // Each type of page has a struct of its own within the header, and they all begin alike.
  void Note(int depth, int64_t field, int32_t number) {
    if (depth == 0 && field == 1) header_.type = number;
    if (depth == 0 && field == 2) header_.unpacked_bytes = number;
    if (depth == 0 && field == 3) header_.stored_bytes = number;
    if (depth == 0 && field == 4) header_.checksum = static_cast<uint32_t>(number);
    if (depth == 1 && field == 1) header_.values = number;
    if (depth == 1 && field == 2) header_.encoding = number;
    if (depth == 1 && field == 3) header_.definition_encoding = number;
  }

  uint8_t Byte() { return ++at_ <= bytes_.size() ? bytes_[at_ - 1] : 0; }

  uint64_t Unsigned() {
    return ReadUnsignedVarint([this] { return Byte(); });
  }

  int32_t Signed() {
    const uint64_t zigzag = Unsigned();
    return static_cast<int32_t>(zigzag >> 1 ^ -(zigzag & 1));
  }

  std::string_view bytes_;
  size_t at_ = 0;
  bool is_malformed_ = false;
  PageHeader header_;
};

}  // namespace

std::string PageHeader::Serialize() const {
  constexpr int kDataField = 5;
  constexpr int kDictionaryField = 7;
  // The furthest from Parquet's own fields that Thrift's short form of a tag reaches.
  constexpr int kOwnChecksumField = 20;
  std::string out;
  const auto next_field = [&out](int32_t number) {
    out += static_cast<char>(1 << 4 | kInt32);
    AppendVarint(number, out);
  };
  next_field(type);
  next_field(unpacked_bytes);
  next_field(stored_bytes);
  if (checksum) next_field(static_cast<int32_t>(*checksum));
  const bool has_data = type == parquet::PageType::DATA_PAGE;
  const int details_field = has_data ? kDataField : kDictionaryField;
  out += static_cast<char>((details_field - (checksum ? 4 : 3)) << 4 | kStruct);
  next_field(values);
  next_field(encoding);
  if (has_data) {
    next_field(definition_encoding);
    next_field(parquet::Encoding::RLE);  // Of the repetition levels.
  }
  out += static_cast<char>(kStop);
  const auto own_checksum = static_cast<int32_t>(Crc32(out));
  out += static_cast<char>((kOwnChecksumField - details_field) << 4 | kInt32);
  AppendVarint(own_checksum, out);
  out += static_cast<char>(kStop);
  return out;
}

Result<std::optional<PageHeader>> PageHeader::Read(
    const std::function<Result<std::string_view>(int64_t bytes)>& peek) {
  // Statistics can make a header as long as they like.
  for (int64_t wanted = 256;; wanted *= 16) {
    ARROW_ASSIGN_OR_RAISE(const std::string_view bytes, peek(wanted));
    HeaderParser parser(bytes);
    std::optional<PageHeader> header = parser.Parse();
    if (!parser.ran_out() || std::ssize(bytes) < wanted || wanted >= kMiB) return header;
  }
}

}  // namespace weir::pq
