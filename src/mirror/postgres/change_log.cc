#include "mirror/postgres/change_log.h"

#include <arrow/buffer.h>

#include "base/bytes.h"

namespace weir::mirror {

Status ChangeLog::Add(Lsn commit, std::string_view message) {
  // Each table holds up to a block that cannot be spilled.
  constexpr size_t kBlockBytes = 32 * kKiB;
  if (tail_.size() > 0 && tail_.size() + message.size() > kBlockBytes - 16)
    ARROW_RETURN_NOT_OK(blocks_->Push(tail_.Finish()));
  tail_.AppendValue(commit);
  tail_.AppendValue(static_cast<uint32_t>(message.size()));
  tail_.Append(message);
  last_commit = commit;
  return tail_.size() > kBlockBytes ? blocks_->Push(tail_.Finish()) : Status::OK();
}

void ChangeLog::Truncate(Lsn commit) {
  *this = ChangeLog(*budget_);
  last_commit = last_truncate = commit;
}

Status ChangeLog::Append(ChangeLog later) {
  if (last_commit == 0 || later.last_truncate != 0) {
    *this = std::move(later);
    return Status::OK();
  }
  last_with_unchanged = std::max(last_with_unchanged, later.last_with_unchanged);
  while (true) {
    ARROW_ASSIGN_OR_RAISE(const std::optional<Entry> entry, later.Next());
    if (!entry) return Status::OK();
    ARROW_RETURN_NOT_OK(Add(entry->commit, entry->message));
  }
}

Result<std::optional<ChangeLog::Entry>> ChangeLog::Next() {
  if (unread_.empty()) {
    ARROW_ASSIGN_OR_RAISE(block_, blocks_->Pop());
    if (block_ == nullptr && tail_.size() == 0) return std::nullopt;
    if (block_ == nullptr) block_ = tail_.Finish();
    unread_ = std::string_view(*block_);
  }
  constexpr size_t kHeaderBytes = sizeof(Lsn) + sizeof(uint32_t);
  const Entry entry{LoadAt<Lsn>(unread_.data()),
                    unread_.substr(kHeaderBytes, LoadAt<uint32_t>(&unread_[sizeof(Lsn)]))};
  unread_.remove_prefix(kHeaderBytes + entry.message.size());
  return entry;
}

}  // namespace weir::mirror
