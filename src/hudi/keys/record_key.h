#pragma once

#include "base/errors.h"
#include "columns/arrays.h"
#include "hudi/properties/table_config.h"

namespace weir::hudi {

constexpr size_t kMaxKeyBytes = 32 << 10;

// The `_hoodie_record_key` of each row. A bad key is a RowError.
Result<ColumnPtr> MakeRecordKeys(const TableConfig& config, const arrow::RecordBatch& batch,
                                 arrow::MemoryPool* pool);

// The bucket that Hudi 1.x puts a key in.
int BucketOfKey(std::string_view record_key, const std::vector<std::string>& key_fields,
                int buckets);
// A key's bucket, by the hash fields and release of the table, which must have buckets.
int BucketOfKey(std::string_view record_key, const TableConfig& config);

}  // namespace weir::hudi
