#pragma once

#include "catalog/hiveql.h"

namespace weir::catalog {

// Makes each change as statements.
std::shared_ptr<CatalogWriter> MakeSqlWriter(std::shared_ptr<StatementSink> sink,
                                             std::string database);

}  // namespace weir::catalog
