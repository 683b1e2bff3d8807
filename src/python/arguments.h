#pragma once

#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "api/fields.h"
#include "distributed/read_parts.h"
#include "python/caller.h"

// The engine's options from dicts, whose keys are the names of the package's arguments. All of this
// needs the GIL.
namespace weir::python {

// For what the package itself passes. It gives the default if the value is missing or None.
template <typename T>
T Taken(const nb::dict& given, const char* name) {
  return given.contains(name) && !given[name].is_none() ? nb::cast<T>(given[name]) : T();
}

// The user's options for any of the commands, but for those of the table and of memory.
api::Request RequestOf(const nb::dict& given, api::Commands commands);
MemoryOptions MemoryOptionsOf(const nb::dict& given);

// As arguments and methods.
std::string WordForPython(const Remedy& remedy);

std::string TextOf(const nb::bytes& bytes);

// Where a table is, and how it is to be opened.
struct Place {
  std::string path;
  TableOptions options;

  Place(const nb::dict& given, const Caller& caller);
  Result<Table> Open() const { return Table::Open(path, options); }
};

distributed::ReadPart ReadPartOf(const nb::dict& given);
api::Report ReadPartToJson(const distributed::ReadPart& part);

// The parts of weir._native; python/weir/_native.pyi has their signatures.

void BindReads(nb::module_& module);
void BindWrites(nb::module_& module);
void BindCalls(nb::module_& module);
void BindMirror(nb::module_& module);

// Runs `work`, and returns its report as JSON.
std::string RunForReport(Caller& caller, const std::function<Result<api::Report>()>& work,
                         const std::function<void()>& tick);
// Runs `work` on the table, and returns its report as JSON.
using TableWork = std::function<Result<api::Report>(const Table&)>;
std::string RunOn(const nb::dict& table, Caller& caller, const TableWork& work,
                  const std::function<void()>& tick = nullptr);

// Arrow's PyCapsule interface. All of this needs the GIL.
nb::capsule SchemaCapsule(const arrow::Schema& schema);
nb::tuple BatchCapsules(const arrow::RecordBatch& batch);
nb::capsule StreamCapsule(std::shared_ptr<arrow::RecordBatchReader> reader);

std::shared_ptr<arrow::Schema> SchemaOfCapsule(nb::handle capsule);

// The rows of an iterator whose items are capsules of streams, or pairs of capsules of a batch. The
// engine can read them while `caller` runs it. Destroy the result with the GIL.
std::shared_ptr<arrow::RecordBatchReader> ReadCapsules(nb::handle pieces, Caller& caller);

}  // namespace weir::python
