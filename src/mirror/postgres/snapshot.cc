#include "mirror/postgres/snapshot.h"

namespace weir::mirror {

Result<DatabaseSnapshot> DatabaseSnapshot::Take(Database& database, const std::string& slot,
                                                bool keeps_slot) {
  constexpr const char* kBegin = "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY";
  ARROW_ASSIGN_OR_RAISE(Connection reader, Connection::Open(database));
  ARROW_ASSIGN_OR_RAISE(Connection outside,
                        Connection::Open(database, Connection::Kind::kReplication));
  ARROW_RETURN_NOT_OK(outside.Run(kBegin));
  ARROW_ASSIGN_OR_RAISE(const Row made,
                        outside.QueryRow(Concat("CREATE_REPLICATION_SLOT ", slot,
                                                " TEMPORARY LOGICAL pgoutput USE_SNAPSHOT")));
  ARROW_ASSIGN_OR_RAISE(
      const Row exported,
      outside.QueryRow(
          "SELECT pg_export_snapshot(), pg_snapshot_xmin(pg_current_snapshot())::xid"));
  ARROW_RETURN_NOT_OK(reader.Run(
      Concat(kBegin, "; SET TRANSACTION SNAPSHOT '", exported[0], "'; SAVEPOINT unlocked")));
  ARROW_RETURN_NOT_OK(outside.Run("COMMIT"));
  if (!keeps_slot) ARROW_RETURN_NOT_OK(outside.Run("DROP_REPLICATION_SLOT " + slot));
  DatabaseSnapshot snapshot(std::move(outside), std::move(reader));
  snapshot.position_ = ParseLsn(made[1]);
  snapshot.oldest_transaction_ = exported[1];
  return snapshot;
}

Result<Connection> DatabaseSnapshot::TakeSlotSession(Database& database) {
  ARROW_ASSIGN_OR_RAISE(Connection other, Connection::Open(database));
  return std::exchange(outside_, std::move(other));
}

Result<std::optional<SourceTable>> DatabaseSnapshot::Lock(Oid table,
                                                          const std::string& publication) {
  ARROW_ASSIGN_OR_RAISE(auto then, DescribeTables(reader_, {table}, publication));
  if (then.empty()) return std::nullopt;
  SourceTable& seen = then.begin()->second;
  const Status locked = reader_.Run(
      Concat("LOCK ", seen.is_partitioned ? "" : "ONLY ", seen.sql_name, " IN ACCESS SHARE MODE"));
  ARROW_ASSIGN_OR_RAISE(const auto now, DescribeTables(outside_, {table}, publication));
  if (now.empty() || now.begin()->second.sql_name != seen.sql_name ||
      !IsStoredAlike(seen, now.begin()->second))
    return std::nullopt;
  ARROW_RETURN_NOT_OK(locked);
  return std::move(seen);
}

Status DatabaseSnapshot::Unlock() { return reader_.Run("ROLLBACK TO unlocked"); }

}  // namespace weir::mirror
