#include "codec/parquet/pages/page_source.h"

#include <arrow/io/interfaces.h>
#include <arrow/util/compression.h>

#include "base/hash.h"

namespace weir::pq {
namespace {

constexpr std::string_view kUnusualPage = "an unusual Parquet page";

}  // namespace

Status UnusualPage() { return Status::NotImplemented(kUnusualPage); }

bool IsUnusualPage(const Status& status) { return status.message() == kUnusualPage; }

PageSource::PageSource(std::shared_ptr<arrow::io::InputStream> chunk,
                       arrow::Compression::type codec, int64_t most_bytes, arrow::MemoryPool* pool)
    : chunk_(std::move(chunk)),
      codec_(parquet::GetCodec(codec)),
      most_bytes_(most_bytes),
      pool_(pool),
      page_(pool) {}

PageSource::~PageSource() = default;

Result<PageHeader> PageSource::ReadHeader() {
  ARROW_ASSIGN_OR_RAISE(const std::optional<PageHeader> header,
                        PageHeader::Read([this](int64_t bytes) { return chunk_->Peek(bytes); }));
  if (!header || header->unpacked_bytes > most_bytes_ ||
      header->stored_bytes > most_bytes_ + (most_bytes_ / 4) + 1024 ||
      (codec_ == nullptr && header->stored_bytes != header->unpacked_bytes)) {
    return UnusualPage();
  }
  ARROW_RETURN_NOT_OK(chunk_->Advance(header->own_bytes));
  return *header;
}

uint8_t* PageSource::Room(ByteBuffer& buffer, size_t bytes) const {
  if (buffer.capacity() <= bytes) buffer = ByteBuffer(pool_);
  return buffer.Reserve(bytes);
}

std::pair<PageHeader, std::string_view> PageSource::Next() {
  const PageHeader header = OrThrow(ReadHeader());
  ByteBuffer packed(pool_);
  uint8_t* stored = Room(codec_ != nullptr ? packed : page_, header.stored_bytes);
  const int64_t read = OrThrow(chunk_->Read(header.stored_bytes, stored));
  const std::string_view bytes(reinterpret_cast<const char*>(stored), read);
  if (read < header.stored_bytes || (header.checksum && header.checksum != Crc32(bytes))) {
    OrThrow(UnusualPage());
  }
  if (codec_ == nullptr) return {header, bytes};
  uint8_t* unpacked = Room(page_, header.unpacked_bytes);
  if (codec_->Decompress(read, stored, header.unpacked_bytes, unpacked).ValueOr(-1) !=
      header.unpacked_bytes) {
    OrThrow(UnusualPage());
  }
  return {header,
          {reinterpret_cast<const char*>(unpacked), static_cast<size_t>(header.unpacked_bytes)}};
}

}  // namespace weir::pq
