#pragma once

namespace weir::inline base {

// Such as "0.1.0".
const char* ReleaseVersion();

}  // namespace weir::inline base
