#pragma once

#include "catalog/sql_connection.h"

namespace weir::catalog {

// Reads with DESCRIBE and SHOW.
std::shared_ptr<CatalogReader> MakeSqlReader(std::shared_ptr<SqlConnection> connection,
                                             std::string database);

}  // namespace weir::catalog
