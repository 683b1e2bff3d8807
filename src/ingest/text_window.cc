#include "ingest/text_window.h"

#include <arrow/io/interfaces.h>

#include <algorithm>
#include <utility>

namespace weir {

Result<bool> TextWindow::Extend() {
  constexpr size_t kMaxRowBytes = 256 << 20;
  if (ended_) return false;
  if (text().size() >= kMaxRowBytes) {
    return InvalidInput("a row is longer than the limit of 256 MiB; is a quote left open?");
  }
  const auto wanted = static_cast<int64_t>(std::max(block_bytes_, text().size()));
  ByteBuffer next(pool_);
  ARROW_RETURN_NOT_OK(Guarded([&] {
    next.Reserve(text().size() + wanted + 1 + kPadding);
    return Status::OK();
  }));
  next.Append(text());
  ARROW_ASSIGN_OR_RAISE(const int64_t read, stream_->Read(wanted, next.Reserve(wanted)));
  next.Advance(read);
  ended_ = read < wanted;
  if (ended_) next.AppendValue('\n');
  std::memset(next.Reserve(kPadding), ' ', kPadding);
  buffer_ = std::move(next);
  consumed_ = 0;
  if (std::exchange(started_, true)) return true;
  if (text().starts_with("\xFF\xFE") || text().starts_with("\xFE\xFF")) {
    return InvalidInput("it is UTF-16; save it as UTF-8");
  }
  if (text().starts_with("\xEF\xBB\xBF")) Consume(3);
  return true;
}

}  // namespace weir
