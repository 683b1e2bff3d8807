#pragma once

#include <arrow/type_fwd.h>

#include <memory>

// Freeing a user's buffer, such as NumPy's, may need the GIL. No thread of the engine may ask for
// that, since Python does not survive the question while it exits.
namespace weir::python {

// The same rows in the same memory, which any thread may drop: only ReturnBorrowed frees it.
std::shared_ptr<arrow::RecordBatch> Borrow(const arrow::RecordBatch& rows);

// Frees what has been dropped. It needs the GIL.
void ReturnBorrowed();

}  // namespace weir::python
