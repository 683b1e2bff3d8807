#pragma once

#include "catalog/catalog.h"
#include "catalog/thrift_link.h"

namespace weir::catalog {

// Reads and writes through a Hive metastore's own calls.
Session MetastoreSession(const LinkOptions& link, const std::string& database);

}  // namespace weir::catalog
