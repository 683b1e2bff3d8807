#include "write/intake/delete_notes.h"

#include "columns/row_codec.h"
#include "index/remembered_deletes.h"

namespace weir::write {

// A first load has nothing to be late for, and is spared the comparisons.
DeleteNotes::DeleteNotes(const Context& context, const scan::Snapshot& snapshot,
                         Operation operation)
    : context_(context),
      rule_(snapshot.merge_rule()),
      deletes_(operation == Operation::kDelete
                   ? nullptr
                   : std::make_shared<spine::Spine>(rule_, context.work)),
      finds_oldest_(!snapshot.timeline.instants().empty()) {
  if (!finds_oldest_) oldest_ = "";
}

Status DeleteNotes::Add(const Chunk& versions, std::span<const spine::Placement> placements,
                        int64_t arrival) {
  WEIR_ASSERT(std::ssize(placements) >= RowCount(versions));
  if (rule_.ordering_columns() == 0) return Status::OK();
  const Chunk columns = index::OrderingOf(versions, rule_);
  const RowEncoder encoder(columns);
  auto deletes = MakePoolVector<spine::Placement>(context_.pool());
  const hudi::RowOp* ops = hudi::OpsOf(versions);
  for (int64_t row = 0, rows = RowCount(versions); row < rows; ++row) {
    if (hudi::IsDelete(ops[row]) && !encoder.HasNull(row)) deletes.push_back(placements[row]);
  }
  const std::optional<int64_t> oldest =
      finds_oldest_ ? hudi::OldestRow(versions, rule_) : std::nullopt;
  std::string encoded;
  if (oldest) encoder.Append(*oldest, encoded);
  {
    const MutexLock lock(mutex_);
    has_deletes_ |= !deletes.empty();
    if (oldest && (!oldest_ || encoded < *oldest_)) oldest_ = std::move(encoded);
  }
  if (deletes.empty() || deletes_ == nullptr) return Status::OK();
  const auto payload = versions.begin() + static_cast<int64_t>(rule_.first_payload_column());
  return deletes_->Insert(Chunk(versions.begin(), payload), deletes, arrival);
}

Status DeleteNotes::Finish(SortedInput& input) {
  const MutexLock lock(mutex_);
  input.oldest = std::move(oldest_);
  if (has_deletes_) input.ordered_deletes = deletes_ != nullptr ? deletes_ : input.spine;
  return deletes_ != nullptr ? deletes_->Seal() : Status::OK();
}

}  // namespace weir::write
