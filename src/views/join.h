#pragma once

#include "views/circuit.h"

namespace weir::views {

// Its state is the rows of each side, by key.
void RunJoin(Circuit& circuit, const sql::Plan& plan, const Sink& sink);

}  // namespace weir::views
