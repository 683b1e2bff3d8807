#pragma once

#include "python/caller.h"

// Arrow's PyCapsule interface. All of this needs the GIL.
namespace weir::python {

nb::capsule SchemaCapsule(const arrow::Schema& schema);
nb::tuple BatchCapsules(const arrow::RecordBatch& batch);
nb::capsule StreamCapsule(std::shared_ptr<arrow::RecordBatchReader> reader);

std::shared_ptr<arrow::Schema> SchemaOfCapsule(nb::handle capsule);

// The rows of an iterator whose items are capsules of streams, or pairs of capsules of a batch. The
// engine can read them while `caller` runs it. Destroy the result with the GIL.
std::shared_ptr<arrow::RecordBatchReader> ReadCapsules(nb::handle pieces, Caller& caller);

}  // namespace weir::python
