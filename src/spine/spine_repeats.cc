// Looking for a repeated key, which unlike a scan copies no rows.

#include "spine/run_tournament.h"
#include "spine/spine.h"

namespace weir {

Result<bool> Spine::RepeatsKey(uint32_t shard) const {
  std::unique_lock lock(mutex_);
  RunTournament rows(runs_, {shard, shard});
  lock.unlock();
  return Guarded([&]() -> Result<bool> {
    std::string previous;
    for (bool is_first = true;; rows.Pause()) {
      ARROW_RETURN_NOT_OK(CheckNotStopped());
      ARROW_RETURN_NOT_OK(rows.Resume());
      for (int64_t bytes = 0; bytes < work_->sizes().run; rows.Pop()) {
        if (!rows.HasRow()) return false;
        const RunTournament::Cursor& row = rows.winner();
        const std::string_view key = row.Key();
        bytes += row.row_bytes[row.at.row] + kRowOverheadBytes;
        if (!std::exchange(is_first, false) && key == previous) return true;
        previous = key;
      }
    }
  });
}

}  // namespace weir
