#pragma once

#include "config/options.h"
#include "services/garbage.h"
#include "state/past_tally.h"

// The default retention bounds the size of the past. Only a listing of the whole table measures
// that, so a write goes by the table's tally to tell when such a listing is worth making.
namespace weir::services {

// Whether the past may take more than the retention allows. Each listing that this asks for is paid
// for by a fixed share of the table having been written or superseded since the last.
bool MayHaveOutgrown(const state::PastTally& tally, const Retention& retention);

// From a listing of the whole table: the time before which commits must lose their past, for the
// rest to fit. Empty if all fits.
std::string OutgrownBefore(const Garbage::Kept& kept, const Retention& retention);

// Brings the tally up to date with a clean of the partitions, or without any given, of the table.
void NoteClean(const hudi::Timeline& timeline, const Garbage& garbage,
               const std::optional<std::set<std::string>>& partitions, state::PastTally& tally);

// Whether a savepoint has been dropped whose files the tally does not know the place of.
bool HasLostSavepoint(const state::PastTally& tally, const hudi::Timeline& timeline);

}  // namespace weir::services
