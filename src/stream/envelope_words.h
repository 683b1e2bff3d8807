#pragma once

#include "base/words.h"
#include "weir/ingest.h"

namespace weir {

inline Words<Envelope> WordsFor(Envelope /*any*/) { return {{"debezium", Envelope::kDebezium}}; }

}  // namespace weir
