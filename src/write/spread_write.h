#pragma once

#include "write/crew.h"
#include "write/job.h"
#include "write/write_request.h"

// A write whose rows are with a Crew. Each bucket or, without buckets, each partition belongs to
// one part, which plans and writes it as a whole write would.
namespace weir {

// As AttemptWrite, for the job's crew. It conflicts with any commit to one of its partitions.
Result<WriteResult> AttemptSpreadWrite(Job& job, Snapshot snapshot, const WriteRequest& request);

// These two are for the crew. The request's source has a piece of the input, or the rows of a part
// in the input's order.

// Checks the rows, and adds the part of each to `parts`. Returns the report.
Result<nlohmann::json> PlaceRows(const Job& job, const WriteRequest& request,
                                 const nlohmann::json& order, std::vector<int32_t>& parts);
Result<nlohmann::json> WritePart(Job& job, const WriteRequest& request, const nlohmann::json& order,
                                 int part);

}  // namespace weir
