#pragma once

#include "python/arguments.h"

// The parts of weir._native; python/weir/_native.pyi has their signatures.
namespace weir::python {

void BindReads(nb::module_& module);
void BindWrites(nb::module_& module);
void BindCalls(nb::module_& module);

// Runs `work` on the table, and returns its report as JSON.
using TableWork = std::function<Result<Report>(const Table&)>;
std::string RunOn(const nb::dict& table, Caller& caller, const TableWork& work,
                  const std::function<void()>& tick = nullptr);

}  // namespace weir::python
