#pragma once

#include <arrow/type_fwd.h>

#include <string>

#include "base/errors.h"

// A stored type as the engines behind a catalog spell it.
namespace weir::hive {

// Without `has_timestamps`, they are bigint. Fails for a field whose name cannot be part of a type.
Result<std::string> HiveType(const arrow::DataType& type, bool has_timestamps);

// Spark's JSON, to the very spaces of Hudi's, so that neither tool sees a change in the other's.
std::string SparkType(const arrow::DataType& type);

// Whether it may be in the name of a struct's field.
bool IsNameCharacter(char c);

}  // namespace weir::hive
