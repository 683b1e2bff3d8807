// Looking for a repeated key, which unlike a scan copies no rows.

#include "spine/run_tournament.h"
#include "spine/spine.h"

namespace weir::spine {

Result<bool> Spine::RepeatsKey(uint32_t shard) const {
  MutexLock lock(mutex_);
  RunTournament rows(runs_, {shard, shard});
  lock.unlock();
  return Guarded([&]() -> Result<bool> {
    std::string held;
    for (;; rows.Pause()) {
      ARROW_RETURN_NOT_OK(CheckNotStopped());
      ARROW_RETURN_NOT_OK(rows.Resume());
      if (!rows.HasRow()) return false;
      for (int64_t bytes = 0; bytes < work_->sizes().run;) {
        const RunTournament::Cursor& row = rows.winner();
        bytes += row.row_bytes[row.at.row] + kRowOverheadBytes;
        const uint64_t prefix = rows.winner_prefix();
        const bool ends_page = rows.EndsPage();
        const std::string_view key =
            ends_page ? std::string_view(held.assign(row.Key())) : row.Key();
        rows.Pop();
        if (!rows.HasRow()) return false;
        if ((ends_page || rows.winner_prefix() == prefix) && rows.winner().Key() == key)
          return true;
      }
    }
  });
}

}  // namespace weir::spine
