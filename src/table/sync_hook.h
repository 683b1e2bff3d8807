#pragma once

#include "write/job.h"

// How a sync joins a write, though this library does not link the one that has it.
namespace weir {

// Call it before the write, since it refuses a target that cannot work.
Result<bool> SyncsAfterWrite(const Job& job, const WriteOptions& options,
                             const std::string& default_name);

// It also syncs if nothing was committed, so that a repeated write ends what the first left undone.
void SyncAfterWrite(const Table& table, const Job& job, const WriteOptions& options,
                    WriteResult& result);

}  // namespace weir
