#pragma once

#include "input/row_source.h"

namespace weir::input {

// The rows of `source`, with the types of InputOptions::schema. Text passes as it is, since it has
// been read by those types. Without a `schema` it returns `source` itself.
std::shared_ptr<RowSource> WithDeclaredTypes(std::shared_ptr<RowSource> source, std::string schema);

}  // namespace weir::input
