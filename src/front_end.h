#pragma once

// The one internal header that front ends may include, beside the public ones. It is not installed.

#include "base/base64.h"            // IWYU pragma: export
#include "base/byte_size.h"         // IWYU pragma: export
#include "base/calendar.h"          // IWYU pragma: export
#include "base/catalog_address.h"   // IWYU pragma: export
#include "base/columns.h"           // IWYU pragma: export
#include "base/duration.h"          // IWYU pragma: export
#include "base/errors.h"            // IWYU pragma: export
#include "base/forks.h"             // IWYU pragma: export
#include "base/interrupt.h"         // IWYU pragma: export
#include "base/kernels.h"           // IWYU pragma: export
#include "base/local_path.h"        // IWYU pragma: export
#include "base/log.h"               // IWYU pragma: export
#include "base/options.h"           // IWYU pragma: export
#include "base/suggestion.h"        // IWYU pragma: export
#include "base/text.h"              // IWYU pragma: export
#include "base/ticker.h"            // IWYU pragma: export
#include "base/utf8.h"              // IWYU pragma: export
#include "base/version.h"           // IWYU pragma: export
#include "base/words.h"             // IWYU pragma: export
#include "format/parquet_memory.h"  // IWYU pragma: export
#include "format/parquet_writer.h"  // IWYU pragma: export
#include "format/spark_calendar.h"  // IWYU pragma: export
#include "ingest/ipc_reader.h"      // IWYU pragma: export
#include "ingest/text_words.h"      // IWYU pragma: export
#include "memory/budget.h"          // IWYU pragma: export
#include "memory/spool.h"           // IWYU pragma: export
#include "memory/system_memory.h"   // IWYU pragma: export
#include "services/compaction.h"    // IWYU pragma: export
#include "spine/row_bytes.h"        // IWYU pragma: export
#include "sql/parameters.h"         // IWYU pragma: export
#include "storage/output_file.h"    // IWYU pragma: export
#include "stream/envelope_words.h"  // IWYU pragma: export
#include "table/lake.h"             // IWYU pragma: export
#include "table/read_parts.h"       // IWYU pragma: export
#include "table/reports.h"          // IWYU pragma: export
#include "table/table_factory.h"    // IWYU pragma: export
#include "views/refresh.h"          // IWYU pragma: export
#include "views/reports.h"          // IWYU pragma: export
#include "views/run_query.h"        // IWYU pragma: export
#include "write/spread_write.h"     // IWYU pragma: export
