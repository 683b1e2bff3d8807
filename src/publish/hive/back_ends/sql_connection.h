#pragma once

#include "publish/hive/back_ends/hiveql.h"
#include "publish/hive/back_ends/thrift_link.h"

namespace weir::hive {

// A session of HiveServer2. A database, table or partition that is missing is kNotFound.
class SqlConnection : public StatementSink {
 public:
  // The first column of all rows, or with `just_one` of at least the first.
  virtual Result<std::vector<std::string>> Query(const Statement& statement, bool just_one) = 0;
};

std::shared_ptr<SqlConnection> MakeSqlConnection(const LinkOptions& link, std::string user,
                                                 std::string database);

}  // namespace weir::hive
