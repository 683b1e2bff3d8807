#pragma once

#include "query/circuit.h"

namespace weir::query {

// An aggregate's state is one row of sums for each group, and the values of min, max and count
// distinct. DISTINCT is one with groups alone.
void RunAggregate(Circuit& circuit, const sql::Plan& plan, const Sink& sink);

// A join's state is the rows of each side, by key.
void RunJoin(Circuit& circuit, const sql::Plan& plan, const Sink& sink);

// It passes on at once the rows whose keys the second input surely lacks, and sorts only the
// others.
void RunMarkJoin(Circuit& circuit, const sql::Plan& plan, const Sink& sink);

// Runs the circuit of a query, and passes on its outputs in the order of its ORDER BY. With a LIMIT
// it may leave out rows beyond that.
void RunOrdered(Circuit& circuit, const Sink& sink);

}  // namespace weir::query
