#pragma once

#include <arrow/io/type_fwd.h>

#include <memory>
#include <string>

#include "base/errors.h"
#include "memory/byte_buffer.h"

namespace weir::input {

// A stream of text as UTF-8, without its byte-order mark. That mark tells its encoding, or else the
// one that is given does, or else it is UTF-8. Bad UTF-8 is passed on, to be refused with its row.
class DecodedText {
 public:
  DecodedText(std::shared_ptr<arrow::io::InputStream> bytes, std::string encoding,
              arrow::MemoryPool* pool)
      : bytes_(std::move(bytes)), encoding_(std::move(encoding)), pool_(pool) {}

  // Appends the text of up to `size` more bytes, and returns false once that was the last. What
  // precedes a failure is appended first.
  Result<bool> ReadInto(ByteBuffer& out, size_t size);

 private:
  // These work on what `out` has from `start` on.
  Status Begin(ByteBuffer& out, size_t start);
  Status Convert(ByteBuffer& out, size_t start, bool is_last);
  Status OpenConverter();

  std::shared_ptr<arrow::io::InputStream> bytes_;
  std::string encoding_;
  arrow::MemoryPool* pool_;
  std::shared_ptr<void> converter_;
  std::string unfinished_;  // The start of a character.
  bool has_begun_ = false;
};

// The error for text that is not UTF-8.
Status NotUtf8();

}  // namespace weir::input
