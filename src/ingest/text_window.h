#pragma once

#include <arrow/io/type_fwd.h>

#include <memory>
#include <string_view>

#include "base/errors.h"
#include "memory/byte_buffer.h"
#include "memory/workspace.h"

namespace weir {

// A moving view of a text stream, without its byte-order mark and always ending in a line break.
class TextWindow {
 public:
  // How many bytes past text() may be read, as simdjson does.
  static constexpr size_t kPadding = 64;

  TextWindow(std::shared_ptr<arrow::io::InputStream> stream, const Workspace& work)
      : stream_(std::move(stream)),
        buffer_(work.pool()),
        block_bytes_(work.sizes().chunk),
        pool_(work.pool()) {}

  std::string_view text() const { return buffer_.view().substr(consumed_); }
  void Consume(size_t bytes) { consumed_ += bytes; }

  // Adds text to what has not been consumed; returns false if there is no more. Call it only when
  // text() holds no whole row, which is how it can refuse a row that is too long.
  Result<bool> Extend();

 private:
  std::shared_ptr<arrow::io::InputStream> stream_;
  ByteBuffer buffer_;
  size_t block_bytes_;
  arrow::MemoryPool* pool_;
  size_t consumed_ = 0;
  bool started_ = false;
  bool ended_ = false;
};

}  // namespace weir
