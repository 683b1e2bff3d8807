#pragma once

// The one internal header that front ends may include, beside the public ones. It is not installed.

#include "base/base64.h"            // IWYU pragma: export
#include "base/byte_size.h"         // IWYU pragma: export
#include "base/catalog_address.h"   // IWYU pragma: export
#include "base/columns.h"           // IWYU pragma: export
#include "base/errors.h"            // IWYU pragma: export
#include "base/interrupt.h"         // IWYU pragma: export
#include "base/text.h"              // IWYU pragma: export
#include "base/utf8.h"              // IWYU pragma: export
#include "format/parquet_memory.h"  // IWYU pragma: export
#include "memory/budget.h"          // IWYU pragma: export
#include "memory/system_memory.h"   // IWYU pragma: export
