#pragma once

#include "views/circuit.h"

namespace weir::views {

// Its state is one row of sums for each group, and the values of min, max and count distinct.
// DISTINCT is one with groups alone.
void RunAggregate(Circuit& circuit, const sql::Plan& plan, const Sink& sink);

}  // namespace weir::views
