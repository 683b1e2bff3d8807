#pragma once

#include "storage/object/client.h"

namespace weir::inline storage {

// At most one request, which brings the object's end: a footer, or all of a small file. WillNeed
// fetches at once, and keeps what it has fetched for as long as the file is open.
Result<std::shared_ptr<arrow::io::RandomAccessFile>> OpenObject(StoredObject object,
                                                                const OpenHints& hints,
                                                                arrow::MemoryPool* pool);

}  // namespace weir::inline storage
