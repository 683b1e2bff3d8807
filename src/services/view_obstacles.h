#pragma once

#include "services/purge.h"

// What keeps a purge from vouching for a view: its own state, or the rows that it has of a table.
namespace weir {

// A refresh adds runs that cancel a deleted value. Only a rebuild is sure to leave it in no file.
Result<bool> MayHaveOldState(const Job& job, const Snapshot& view);

// One for each view of the table that may hold a row which the table no longer has. `is_purged`
// says whether a purge of a view would have nothing to delete, and no obstacle. It changes no view.
Result<std::vector<std::string>> FindViewObstacles(
    const Job& job, const Snapshot& table, const JobOpener& open,
    const std::function<Result<bool>(Job&)>& is_purged);

}  // namespace weir
