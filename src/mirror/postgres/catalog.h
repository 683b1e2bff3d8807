#pragma once

#include <map>

#include "mirror/postgres/connection.h"
#include "mirror/postgres/source_table.h"

// What PostgreSQL's catalog says of tables. None of this takes a lock.
namespace weir::mirror {

struct ListedTable {
  Oid oid = 0;
  std::string schema;
  std::string name;
  // A partition, an unlogged table or one of an extension, which no pattern stands for.
  bool is_special = false;

  std::string full_name() const { return schema + "." + name; }
};

// All but those of the system.
Result<std::vector<ListedTable>> ListTables(Connection& connection);

// It leaves out those that are gone.
Result<std::map<Oid, SourceTable>> DescribeTables(Connection& connection,
                                                  const std::vector<Oid>& tables,
                                                  const std::string& publication);

}  // namespace weir::mirror
