#pragma once

#include <arrow/type_fwd.h>

#include <set>
#include <string>

#include "input/expectation.h"

// Describes the input's columns in the table's terms, and copies no value to do so. Columns and
// fields get the table's names, pandas' unnamed index is left out, and decimal types that were
// inferred get their kLeastScaleKey.
namespace weir::write {

// In the metadata of a column whose type a library has inferred from the values at hand.
constexpr const char* kInferredTypeKey = "weir.inferred_type";

struct ColumnFindings {
  std::set<std::string> remarks;  // On new names.
  std::set<std::string> untyped;  // The paths of new columns and fields that have no type.

  void Add(ColumnFindings other);
  // Logs the remarks, and what is left out of `columns` for having no type. Returns those paths.
  std::set<std::string> Report(const arrow::Schema& columns) const;
};

std::shared_ptr<arrow::RecordBatch> InTableTerms(std::shared_ptr<arrow::RecordBatch> rows,
                                                 const input::InputExpectation& expected,
                                                 ColumnFindings& findings);

}  // namespace weir::write
