#pragma once

#include "hudi/row_versions.h"

namespace weir::hudi {

// Tells which keys a sorted stream has, when asked in key order.
class KeyCursor {
 public:
  explicit KeyCursor(std::unique_ptr<ChunkStream> stream) : stream_(std::move(stream)) {}

  Result<bool> Has(std::string_view key) {
    while (stream_ != nullptr) {
      row_ = keys_.Seek(key, row_, rows_);
      if (row_ < rows_) return keys_[row_] == key;
      ARROW_ASSIGN_OR_RAISE(chunk_, stream_->Next());
      if (chunk_) {
        keys_ = Strings(*(*chunk_)[kKeyColumn]);
        row_ = 0;
        rows_ = RowCount(*chunk_);
      } else {
        stream_ = nullptr;
      }
    }
    return false;
  }

 private:
  std::unique_ptr<ChunkStream> stream_;
  std::optional<Chunk> chunk_;
  Strings keys_;
  int64_t row_ = 0;
  int64_t rows_ = 0;
};

}  // namespace weir::hudi
