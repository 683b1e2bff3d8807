#pragma once

#include <arrow/type_fwd.h>

#include "base/byte_size.h"
#include "storage/s3_client.h"

// Objects as files. What they hold comes from `pool`.
namespace weir {

// The least that S3 takes as a part.
constexpr int64_t kUploadPartBytes = 5 * kMiB;

// One request, which also brings the object's end: a footer, or all of a small file.
Result<std::shared_ptr<arrow::io::RandomAccessFile>> OpenObject(std::shared_ptr<S3Client> client,
                                                                std::string key,
                                                                arrow::MemoryPool* pool);

// It holds one part. The object appears on Close; without that, the upload is aborted.
std::shared_ptr<arrow::io::OutputStream> CreateObject(std::shared_ptr<S3Client> client,
                                                      std::string key, arrow::MemoryPool* pool);

}  // namespace weir
