#pragma once

#include <functional>

#include "config/sync_policy.h"
#include "publish/hive/back_ends/hiveql.h"
#include "publish/hive/back_ends/script.h"
#include "publish/hive/back_ends/sql_connection.h"
#include "publish/hive/back_ends/thrift_link.h"
#include "publish/hive/catalog.h"

namespace weir::hive {

// Chooses the reader and the writer. With a script, the changes go there; in a dry run, nowhere.
// `has_stored_url` says that HiveServer2's address is the table's word, and not the caller's.
Result<std::function<Session()>> SessionMaker(const SyncPolicy& policy, const std::string& database,
                                              const std::shared_ptr<Script>& script, bool dry_run,
                                              bool has_stored_url);

// Reads and writes through a Hive metastore's own calls.
Session MetastoreSession(const LinkOptions& link, const std::string& database);

// Reads with DESCRIBE and SHOW.
std::shared_ptr<CatalogReader> MakeSqlReader(std::shared_ptr<SqlConnection> connection,
                                             std::string database);

// Makes each change as statements.
std::shared_ptr<CatalogWriter> MakeSqlWriter(std::shared_ptr<StatementSink> sink,
                                             std::string database);

}  // namespace weir::hive
