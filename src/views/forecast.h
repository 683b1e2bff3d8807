#pragma once

#include "engine/engine.h"
#include "schema/column_edits.h"

namespace weir::views {

// A sentence for each view that holds the past of `table`, and that must be rebuilt or made anew if
// the table gets the `edited` schema, which may be null, or loses its past.
Result<std::vector<std::string>> ForecastViews(const engine::Engine& table,
                                               const schema::EditedSchema* edited, bool loses_past);

}  // namespace weir::views
