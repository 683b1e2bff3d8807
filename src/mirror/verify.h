#pragma once

#include "mirror/root.h"

namespace weir::mirror {

// See Mirror::Verify.
Result<std::vector<MirrorCheck>> Verify(const Root& root, Database& database);

}  // namespace weir::mirror
