#include "pages/page_store.h"

#include <arrow/buffer.h>
#include <arrow/io/interfaces.h>
#include <arrow/util/compression.h>

#include "base/byte_size.h"

namespace weir {
namespace {

constexpr size_t kSegmentBytes = 32 * kKiB;

int32_t PageBytes(size_t size) {
  if (!std::in_range<int32_t>(size)) throw std::length_error("a row takes more than 2 GiB");
  return static_cast<int32_t>(size);
}

}  // namespace

void PageStore::Add(PageHeader header, std::string_view levels, std::string_view values) {
  header.unpacked_bytes = PageBytes(levels.size() + values.size());
  ByteBuffer page(pool_);
  page.Reserve(header.unpacked_bytes);
  page.Append(levels);
  page.Append(values);
  if (codec_ != nullptr) {
    ByteBuffer packed(pool_);
    const int64_t room = codec_->MaxCompressedLen(header.unpacked_bytes, page.data());
    const Result<int64_t> size =
        codec_->Compress(header.unpacked_bytes, page.data(), room, packed.Reserve(room));
    OrThrow(size.status());
    packed.Advance(*size);
    page = std::move(packed);
  }
  header.stored_bytes = PageBytes(page.size());
  header.checksum = PageChecksum(page.view());
  const std::string head = header.Serialize();
  tail_.Reserve(head.size() + page.size());
  tail_.Append(head);
  tail_.Append(page.view());
  if (tail_.size() >= kSegmentBytes) segments_.push_back(tail_.Finish());
  stored_bytes_ += std::ssize(head) + header.stored_bytes;
  unpacked_bytes_ += std::ssize(head) + header.unpacked_bytes;
  ++pages_[static_cast<parquet::Encoding::type>(header.encoding)];
}

Status PageStore::WriteTo(arrow::io::OutputStream& sink) const {
  for (const auto& segment : segments_) {
    ARROW_RETURN_NOT_OK(sink.Write(segment->data(), segment->size()));
  }
  return tail_.size() > 0 ? sink.Write(tail_.view()) : Status::OK();
}

}  // namespace weir
