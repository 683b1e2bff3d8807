#include "base/version.h"

namespace weir {

const char* ReleaseVersion() { return WEIR_VERSION; }

}  // namespace weir
