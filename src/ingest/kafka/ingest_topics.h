#pragma once

#include "engine/engine.h"
#include "weir/ingest.h"

namespace weir::ingest::kafka {

// As weir::Ingest, for a source that IsAddress.
Status IngestTopics(const engine::Engine& table, const std::string& source,
                    const IngestOptions& options);

}  // namespace weir::ingest::kafka
