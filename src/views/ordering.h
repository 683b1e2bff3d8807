#pragma once

#include "views/circuit.h"

namespace weir::views {

// Runs the circuit of a query, and passes on its outputs in the order of its ORDER BY. With a LIMIT
// it may leave out rows beyond that.
void RunOrdered(Circuit& circuit, const Sink& sink);

}  // namespace weir::views
