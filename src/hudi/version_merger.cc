#include "hudi/version_merger.h"

#include <array>

namespace weir::hudi {

Status VersionMerger::Side::Refill() {
  if (at < end) return Status::OK();
  chunk.reset();
  ARROW_ASSIGN_OR_RAISE(chunk, stream->Next());
  at = 0;
  end = chunk ? RowCount(*chunk) : 0;
  if (chunk) keys = Strings(*(*chunk)[kKeyColumn]);
  return Status::OK();
}

Result<std::optional<Chunk>> VersionMerger::Next() {
  while (true) {
    ARROW_RETURN_NOT_OK(rows_.Refill());
    ARROW_RETURN_NOT_OK(changes_.Refill());
    const std::optional<Chunk>& first = rows_.chunk ? rows_.chunk : changes_.chunk;
    const std::optional<Chunk>& second = changes_.chunk ? changes_.chunk : rows_.chunk;
    if (!first || !second) return std::nullopt;
    Picks picks(pool_);
    PickUntilOneSideEnds(picks);
    if (picks.rows() == 0) continue;
    const int64_t skipped =
        output_ == Output::kPayload ? static_cast<int64_t>(rule_.first_payload_column()) : 0;
    const Chunk rows(first->begin() + skipped, first->end());
    const Chunk changes(second->begin() + skipped, second->end());
    return Gather(std::array{&rows, &changes}, picks, executor_, pool_);
  }
}

void VersionMerger::PickUntilOneSideEnds(Picks& picks) {
  if (!changes_.chunk) {
    picks.Add(kRows, rows_.at, rows_.end - rows_.at);
    rows_.at = rows_.end;
    return;
  }
  while (changes_.at < changes_.end) {
    if (rows_.chunk) {
      const std::string_view key = changes_.keys[changes_.at];
      const int64_t stop = rows_.keys.Seek(key, rows_.at, rows_.end);
      picks.Add(kRows, rows_.at, stop - rows_.at);
      for (rows_.at = stop; rows_.at < rows_.end && rows_.keys[rows_.at] == key; ++rows_.at) {
        change_met_row_ = true;
        if (!rule_(*changes_.chunk, changes_.at, *rows_.chunk, rows_.at)) {
          picks.Add(kRows, rows_.at);
        } else if (!std::exchange(change_applied_, true)) {
          ++(PickChange(picks) ? counts_.deletes : counts_.updates);
        }
      }
      if (rows_.at == rows_.end) return;
    }
    if (!change_met_row_ && !PickChange(picks)) ++counts_.inserts;
    change_met_row_ = change_applied_ = false;
    ++changes_.at;
  }
}

bool VersionMerger::PickChange(Picks& picks) {
  const bool is_delete =
      IsDelete(OpsOf(*changes_.chunk)[changes_.at]);  // NOLINT(*-optional-access)
  if (!is_delete || output_ == Output::kVersions) picks.Add(kChanges, changes_.at);
  return is_delete;
}

}  // namespace weir::hudi
