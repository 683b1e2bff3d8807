#pragma once

#include <string>
#include <string_view>

#include "base/errors.h"

namespace weir::inline base {

// Whether it starts with a scheme and a slash, as `file:/data` and `s3://lake` do.
bool IsUri(std::string_view text);

// The path that a user's text means on this machine. A `file:` URI may be spelled as Hadoop does
// (`file:/a b`) or as RFC 8089 does (`file:///a%20b`). Other URIs are refused, and other text is
// returned as it is.
Result<std::string> LocalPath(const std::string& text);

}  // namespace weir::inline base
