#pragma once

#include <arrow/memory_pool.h>
#include <arrow/util/bit_run_reader.h>
#include <arrow/util/bitmap_builders.h>
#include <arrow/util/bitmap_generate.h>
#include <arrow/util/bitmap_ops.h>
#include <arrow/util/crc32.h>
#include <arrow/util/formatting.h>
#include <arrow/util/hashing.h>
#include <arrow/util/io_util.h>
#include <arrow/util/string.h>
#include <arrow/util/value_parsing.h>

// All that Weir takes from arrow::internal. Any release of Arrow may change it, so it is named only
// here.
namespace weir::inline base {

using arrow::internal::AsciiToUpper;
using arrow::internal::BinaryMemoTable;
using arrow::internal::BytesToBits;
using arrow::internal::ComputeStringHash;
using arrow::internal::CopyBitmap;
using arrow::internal::CountSetBits;
using arrow::internal::crc32;
using arrow::internal::ErrnoFromStatus;
using arrow::internal::FileDescriptor;
using arrow::internal::FileRead;
using arrow::internal::FileReadAt;
using arrow::internal::FileWrite;
using arrow::internal::GenerateBitsUnrolled;
using arrow::internal::IOErrorFromErrno;
using arrow::internal::kKeyNotFound;
using arrow::internal::MemoryPoolStats;
using arrow::internal::ParseTimestampISO8601;
using arrow::internal::StringFormatter;
using arrow::internal::VisitSetBitRunsVoid;

}  // namespace weir::inline base
