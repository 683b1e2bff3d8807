#include "base/version.h"

namespace weir::inline base {

const char* ReleaseVersion() { return WEIR_VERSION; }

}  // namespace weir::inline base
