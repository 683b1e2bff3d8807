#pragma once

#include "state/ingest_checkpoint.h"
#include "weir/ingest.h"

// What a later command need not repeat: how a source spells its values, and its kind of changes.
namespace weir::ingest {

inline bool HasChanges(const IngestOptions& options) {
  return options.envelope != Envelope::kNone || !options.op_column.empty();
}

nlohmann::json OptionsToRemember(const IngestOptions& options);

// Fills in those that are not given. A new source is a stream of changes if another one is.
void RecallOptions(const state::Checkpoint& checkpoint, const std::string& source,
                   IngestOptions& options);

}  // namespace weir::ingest
