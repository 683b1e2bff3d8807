#include "mirror/postgres/snapshot.h"

#include "mirror/postgres/server.h"

namespace weir::mirror {

Result<DatabaseSnapshot> DatabaseSnapshot::Take(Database& database, const std::string& slot,
                                                std::string publication, bool keeps_slot) {
  constexpr const char* kBegin = "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY";
  ARROW_ASSIGN_OR_RAISE(Connection reader, Connection::Open(database));
  ARROW_ASSIGN_OR_RAISE(Connection outside,
                        Connection::Open(database, Connection::Kind::kReplication));
  ARROW_RETURN_NOT_OK(outside.Run(kBegin));
  ARROW_ASSIGN_OR_RAISE(const Row made,
                        outside.QueryRow(Concat("CREATE_REPLICATION_SLOT ", slot,
                                                " TEMPORARY LOGICAL pgoutput USE_SNAPSHOT"),
                                         kOpenTransactions));
  ARROW_ASSIGN_OR_RAISE(
      const Row exported,
      outside.QueryRow(
          "SELECT pg_export_snapshot(), pg_snapshot_xmin(pg_current_snapshot())::xid"));
  ARROW_RETURN_NOT_OK(reader.Run(
      Concat(kBegin, "; SET TRANSACTION SNAPSHOT '", exported[0], "'; SAVEPOINT unlocked")));
  ARROW_RETURN_NOT_OK(outside.Run("COMMIT"));
  if (!keeps_slot) ARROW_RETURN_NOT_OK(outside.Run("DROP_REPLICATION_SLOT " + slot));
  DatabaseSnapshot snapshot(std::move(outside), std::move(reader));
  snapshot.publication_ = std::move(publication);
  snapshot.position_ = ParseLsn(made[1]);
  snapshot.oldest_transaction_ = exported[1];
  return snapshot;
}

Result<Connection> DatabaseSnapshot::TakeSlotSession(Database& database) {
  ARROW_ASSIGN_OR_RAISE(Connection other, Connection::Open(database));
  return std::exchange(outside_, std::move(other));
}

Result<std::optional<SourceTable>> DatabaseSnapshot::Describe(Oid table) {
  ARROW_ASSIGN_OR_RAISE(auto then, DescribeTables(reader_, {table}, publication_));
  return then.empty() ? std::nullopt : std::optional(std::move(then.begin()->second));
}

Result<bool> DatabaseSnapshot::Lock(const SourceTable& table) {
  const Result<Rows> locked = reader_.Query(
      Concat("LOCK ", table.is_partitioned ? "" : "ONLY ", table.sql_name, " IN ACCESS SHARE MODE"),
      "another session to unlock " + table.sql_name);
  ARROW_ASSIGN_OR_RAISE(const auto now, DescribeTables(outside_, {table.oid}, publication_));
  if (now.empty() || now.begin()->second.sql_name != table.sql_name ||
      !IsStoredAlike(table, now.begin()->second))
    return false;
  ARROW_RETURN_NOT_OK(locked);
  return true;
}

Status DatabaseSnapshot::Unlock() { return reader_.Run("ROLLBACK TO unlocked"); }

}  // namespace weir::mirror
