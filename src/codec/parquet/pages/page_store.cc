#include "codec/parquet/pages/page_store.h"

#include <arrow/buffer.h>
#include <arrow/io/interfaces.h>
#include <arrow/util/compression.h>

#include "base/hash.h"
#include "base/units.h"
#include "base/varint.h"

namespace weir::pq {
namespace {

constexpr size_t kSegmentBytes = 32 * kKiB;

int32_t PageBytes(size_t size) {
  if (!std::in_range<int32_t>(size)) throw std::length_error("a row takes more than 2 GiB");
  return static_cast<int32_t>(size);
}

// What makes Snappy's form of the bytes that follow it, as they are.
void StartSnappyLiteral(uint32_t bytes, ByteBuffer& out) {
  constexpr uint8_t kLiteralWithLongSize = 63 << 2;
  std::string size;
  AppendUnsignedVarint(bytes, size);
  out.Append(size);
  out.AppendValue(kLiteralWithLongSize);
  out.AppendValue(bytes - 1);
}

}  // namespace

void PageStore::Compress(std::string_view levels, std::string_view values, ByteBuffer& out) const {
  ByteBuffer page(pool_);
  const auto size = static_cast<int64_t>(levels.size() + values.size());
  page.Reserve(size);
  page.Append(levels);
  page.Append(values);
  const int64_t room = codec_->MaxCompressedLen(size, page.data());
  out.Advance(OrThrow(codec_->Compress(size, page.data(), room, out.Reserve(room))));
}

// Snappy is chosen for speed, yet takes longest over values that it barely shrinks, such as UUIDs.
bool PageStore::IsWorthCompressing(std::string_view values) {
  constexpr size_t kTrialBytes = 8 * kKiB;
  constexpr int kPagesPerTrial = 16;
  if (codec_->compression_type() != arrow::Compression::SNAPPY || values.size() < 2 * kTrialBytes)
    return true;
  if (pages_until_trial_-- > 0) return is_worth_compressing_;
  pages_until_trial_ = kPagesPerTrial - 1;
  ByteBuffer packed(pool_);
  Compress({}, values.substr((values.size() - kTrialBytes) / 2, kTrialBytes), packed);
  return is_worth_compressing_ = packed.size() < kTrialBytes / 100 * (100 - least_saving_);
}

void PageStore::Add(PageHeader header, std::string_view levels, std::string_view values) {
  header.unpacked_bytes = PageBytes(levels.size() + values.size());
  ByteBuffer page(pool_);
  if (codec_ != nullptr && !IsWorthCompressing(values)) {
    StartSnappyLiteral(header.unpacked_bytes, page);
    page.Append(levels);
    levels = page.view();
  } else if (codec_ != nullptr) {
    Compress(levels, values, page);
    levels = {};
    values = page.view();
  }
  header.stored_bytes = PageBytes(levels.size() + values.size());
  header.checksum = Crc32(values, Crc32(levels));
  const std::string head = header.Serialize();
  tail_.Reserve(head.size() + header.stored_bytes);
  for (const std::string_view part : {std::string_view(head), levels, values}) tail_.Append(part);
  if (tail_.size() >= kSegmentBytes) segments_.push_back(tail_.Finish());
  Count(header, std::ssize(head));
}

void PageStore::Add(const StoredPage& page) {
  if (tail_.size() > 0) segments_.push_back(tail_.Finish());
  segments_.push_back(page.bytes);
  Count(page.header, page.header.own_bytes);
}

void PageStore::Count(const PageHeader& header, int64_t header_bytes) {
  stored_bytes_ += header_bytes + header.stored_bytes;
  unpacked_bytes_ += header_bytes + header.unpacked_bytes;
  ++pages_[static_cast<parquet::Encoding::type>(header.encoding)];
}

Status PageStore::WriteTo(arrow::io::OutputStream& sink) const {
  for (const auto& segment : segments_) {
    ARROW_RETURN_NOT_OK(sink.Write(segment->data(), segment->size()));
  }
  return tail_.size() > 0 ? sink.Write(tail_.view()) : Status::OK();
}

}  // namespace weir::pq
