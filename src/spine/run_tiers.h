#pragma once

#include "spine/run_merger.h"

// When stored runs are merged: so that there are few, and each row is written again only a few
// times.
namespace weir {

// Takes those out of `stored` that a new run of `bytes` should be merged with.
Runs TakeDueRuns(Runs& stored, int64_t bytes);

int64_t SumOfBytes(const Runs& runs);

}  // namespace weir
