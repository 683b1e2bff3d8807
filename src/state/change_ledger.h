#pragma once

#include "hudi/properties/table_config.h"
#include "state/ledger.h"

// The ledger of the changes that an ingest remembers. After its ordering values, a version has the
// time until which it counts, and a text about the values that its row has kept.
namespace weir::state {

arrow::DataTypeVector OrderingTypesOf(const hudi::TableConfig& config,
                                      const arrow::Schema& columns);

Ledger LedgerOfChanges(const Context& context, const hudi::TableConfig& config,
                       const arrow::Schema& columns);

// In milliseconds since 1970.
inline int64_t RememberedUntil(const Chunk& versions, int64_t row) {
  return versions[versions.size() - 2]->GetValues<int64_t>(1)[row];
}

// The runs that still have a version which counts.
LedgerRuns UnexpiredRuns(LedgerRuns runs, int64_t now_ms);

// What a purge leaves of that ledger: the same versions, each under a salted hash of its key.
struct HashedChanges {
  std::string salt;
  LedgerRuns runs;

  ColumnPtr HashesOf(const arrow::ArrayData& keys, arrow::MemoryPool* pool) const;

  // Durably adds the versions of `plain`, as a run of that generation.
  Status Add(const Context& context, const hudi::TableConfig& config, const arrow::Schema& columns,
             const LedgerRuns& plain, int64_t generation);
};

}  // namespace weir::state
