#pragma once

namespace weir {

// Such as "0.1.0".
const char* ReleaseVersion();

}  // namespace weir
