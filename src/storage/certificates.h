#pragma once

#include <string>

namespace weir::inline storage {

// The authorities that this machine trusts, or empty. A library's own path is of the build machine.
std::string SystemCaBundle();

}  // namespace weir::inline storage
