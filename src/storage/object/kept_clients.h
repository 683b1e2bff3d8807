#pragma once

#include "storage/object/client.h"

namespace weir::inline storage {

// The process's client for `identity`, which must name all that `connect` goes by. One is kept for
// a few minutes, with its connections and its cache, and then made anew. Thread-safe.
Result<std::shared_ptr<ObjectClient>> KeptClient(
    const std::string& identity,
    const std::function<Result<std::shared_ptr<ObjectClient>>()>& connect);

}  // namespace weir::inline storage
