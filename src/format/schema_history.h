#pragma once

#include "storage/context.h"

namespace weir {

// A schema-on-read table knows its columns by id, and Weir reads them by name. This fails with
// kUnsupported unless that has always come to the same.
Status CheckSchemaHistory(const Context& context);

}  // namespace weir
