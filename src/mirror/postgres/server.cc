#include "mirror/postgres/server.h"

namespace weir::mirror {
namespace {

constexpr int kOldestServer = 140000;
constexpr int kFirstWithFailoverSlots = 170000;
constexpr int kFirstPublishingGenerated = 180000;

}  // namespace

Status RefuseUnmet(const std::vector<std::string>& needs) {
  if (needs.empty()) return Status::OK();
  return InvalidInput("the database is not ready to be mirrored: ", Join(needs, "; and "));
}

Status CheckServer(Connection& connection) {
  ARROW_ASSIGN_OR_RAISE(const std::vector<std::string> needs, UnmetNeedsOfStream(connection));
  return RefuseUnmet(needs);
}

Result<std::vector<std::string>> UnmetNeedsOfStream(Connection& connection) {
  if (connection.server_version() < kOldestServer)
    return Unsupported("a mirror needs PostgreSQL 14 or later; upgrade the server");
  // The clouds have roles in the place of the attribute.
  ARROW_ASSIGN_OR_RAISE(const Row row, connection.QueryRow(R"(
      SELECT pg_is_in_recovery(), current_setting('wal_level'), quote_ident(rolname),
          rolsuper OR rolreplication OR EXISTS (SELECT FROM pg_roles cloud
              WHERE cloud.rolname IN ('rds_replication', 'rds_superuser')
                  AND pg_has_role(cloud.oid, 'MEMBER')),
          regexp_split_to_array(lower(current_setting('synchronous_standby_names')), '[\s",()]+')
              && ARRAY['*', lower(current_setting('application_name'))]
      FROM pg_roles WHERE rolname = current_user)"));
  std::vector<std::string> changes;
  if (row[0] == "t") changes.emplace_back("it is a standby, so connect to the primary");
  if (row[1] != "logical") {
    changes.push_back(Concat("wal_level is ", row[1], ", so run ALTER SYSTEM SET wal_level = ",
                             "logical, and restart the server"));
  }
  if (row[3] != "t")
    changes.push_back(
        Concat("the role may not replicate, so run ALTER ROLE ", row[2], " REPLICATION"));
  if (row[4] == "t") {
    changes.push_back(
        Concat("synchronous_standby_names would take the mirror for a standby, and make ",
               "commits wait for it, so list just the real standbys there"));
  }
  return changes;
}

Result<std::vector<std::string>> UnmetNeedsOfSlot(Connection& connection,
                                                  bool allow_unlimited_wal) {
  // One of each is the mirror's, and one gives the snapshot for a copy.
  ARROW_ASSIGN_OR_RAISE(const Row row, connection.QueryRow(R"(
      SELECT current_setting('max_slot_wal_keep_size') = '-1',
          has_database_privilege(current_database(), 'CREATE'), quote_ident(current_database()),
          quote_ident(current_user),
          current_setting('max_replication_slots')::int,
          (SELECT count(*) + 2 FROM pg_replication_slots),
          current_setting('max_wal_senders')::int, (SELECT count(*) + 2 FROM pg_stat_replication))"));
  std::vector<std::string> changes;
  if (row[0] == "t" && !allow_unlimited_wal) {
    changes.push_back(
        Concat("max_slot_wal_keep_size is unlimited, and a stopped mirror would fill the server's ",
               "disk, so run ALTER SYSTEM SET max_slot_wal_keep_size = '50GB' with a size that ",
               "the disk can spare, and SELECT pg_reload_conf(), or accept the risk with ",
               Option("allow_unlimited_wal")));
  }
  if (row[1] != "t") {
    changes.push_back(Concat("the role may not create a publication, so run GRANT CREATE ON ",
                             "DATABASE ", row[2], " TO ", row[3]));
  }
  for (const auto& [setting, at] :
       {std::pair("max_replication_slots", 4), {"max_wal_senders", 6}}) {
    if (ParseNumber<int>(row[at]) >= ParseNumber<int>(row[at + 1])) continue;
    changes.push_back(Concat(setting, " is ", row[at], ", so raise it to ", row[at + 1],
                             " or more, and restart the server"));
  }
  return changes;
}

Result<ServerIdentity> ServerIdentity::Of(Connection& replication) {
  ARROW_ASSIGN_OR_RAISE(const Row system, replication.QueryRow("IDENTIFY_SYSTEM"));
  ARROW_ASSIGN_OR_RAISE(
      const Row database,
      replication.QueryRow("SELECT oid FROM pg_database WHERE datname = current_database()"));
  return ServerIdentity{system[0], database[0], ParseNumber<int>(system[1]).value_or(0)};
}

Result<Lsn> EndOfTimeline(Connection& replication, const ServerIdentity& server, int timeline) {
  if (server.timeline < timeline) return 0;
  ARROW_ASSIGN_OR_RAISE(const Row history,
                        replication.QueryRow(Concat("TIMELINE_HISTORY ", server.timeline)));
  for (const std::string& line : Split(history[1], '\n')) {
    const std::vector<std::string> fields = Split(line, '\t');
    if (fields.size() >= 2 && ParseNumber<int>(fields[0]) == timeline) return ParseLsn(fields[1]);
  }
  return 0;
}

Result<std::optional<Slot>> Slot::Find(Connection& connection, const std::string& name) {
  ARROW_ASSIGN_OR_RAISE(const Rows rows, connection.Query(Concat(R"(
      SELECT confirmed_flush_lsn, active_pid,
          wal_status = 'lost' OR to_jsonb(slot) ->> 'invalidation_reason' IS NOT NULL,
          pg_current_wal_lsn() - restart_lsn, safe_wal_size, pg_current_wal_flush_lsn(),
          nullif(database, current_database())
      FROM pg_replication_slots slot WHERE slot_name = ')",
                                                                 name, "'")));
  if (rows.empty()) return std::nullopt;
  const Row& row = rows[0];
  return Slot{ParseLsn(row[0]),
              row[1],
              row[6],
              row[2] == "t",
              ParseNumber<int64_t>(row[3]).value_or(0),
              ParseNumber<int64_t>(row[4]),
              ParseLsn(row[5])};
}

Result<Rows> ListIdleSlots(Connection& connection) {
  return connection.Query(R"(SELECT slot_name FROM pg_replication_slots
      WHERE database = current_database() AND NOT active AND slot_name ~ '^weir_[0-9a-f]{16}$')");
}

Status CreateSlot(Connection& connection, const std::string& name) {
  const bool can_fail_over = connection.server_version() >= kFirstWithFailoverSlots;
  return connection
      .Query(Concat("SELECT pg_create_logical_replication_slot('", name, "', 'pgoutput'",
                    can_fail_over ? ", failover => true)" : ")"),
             kOpenTransactions)
      .status();
}

Status DropSlot(Connection& connection, const std::string& name) {
  return connection.Run(Concat("SELECT pg_drop_replication_slot('", name, "')"));
}

// An asynchronous commit is not flushed yet. Nor need the rest of the log ever be, on an idle
// server, so a transaction of ours ends it with a commit.
Result<Lsn> PositionOfNow(Connection& connection) {
  ARROW_ASSIGN_OR_RAISE(const Row row, connection.QueryRow(R"(
      SELECT written, CASE WHEN written > pg_current_wal_flush_lsn() THEN pg_current_xact_id() END
      FROM pg_current_wal_insert_lsn() written)"));
  return ParseLsn(row[0]);
}

Result<bool> Publication::Exists() {
  ARROW_ASSIGN_OR_RAISE(
      const Rows rows,
      connection_.Query(Concat("SELECT FROM pg_publication WHERE pubname = '", name_, "'")));
  return !rows.empty();
}

Status Publication::CreateIfMissing() {
  ARROW_ASSIGN_OR_RAISE(const bool exists, Exists());
  if (exists) return Status::OK();
  const bool has_generated = connection_.server_version() >= kFirstPublishingGenerated;
  return connection_.Run(Concat("CREATE PUBLICATION ", name_,
                                " WITH (publish_via_partition_root = true",
                                has_generated ? ", publish_generated_columns = stored)" : ")"));
}

Result<std::optional<std::map<Oid, std::string>>> Publication::Tables() {
  ARROW_ASSIGN_OR_RAISE(const Rows rows, connection_.Query(Concat(R"(
      SELECT prrelid, prrelid::regclass,
          pubinsert AND pubupdate AND pubdelete AND pubtruncate AND pubviaroot
          AND to_jsonb(r) ->> 'prqual' IS NULL AND to_jsonb(r) ->> 'prattrs' IS NULL
      FROM pg_publication p LEFT JOIN pg_publication_rel r ON prpubid = p.oid WHERE pubname = ')",
                                                                  name_, "'")));
  std::map<Oid, std::string> tables;
  for (const Row& row : rows) {
    if (row[2] != "t") return std::nullopt;
    if (const auto oid = ParseNumber<Oid>(row[0])) tables[*oid] = row[1];
  }
  return rows.empty() ? std::nullopt : std::optional(std::move(tables));
}

// While it waits for its lock, the application's own ALTER TABLE would wait behind it. The wait is
// longer than the usual deadlock_timeout, after which an autovacuum gives way.
Result<bool> Publication::Alter(std::string_view how, const std::string& table) {
  const Status status =
      connection_.Run(Concat("SET LOCAL lock_timeout = '1500ms'; ALTER PUBLICATION ", name_, " ",
                             how, " TABLE ONLY ", table));
  const std::string& code = connection_.error_code();
  if (code == "55P03" || code == "42P01" || code == "3F000") return false;
  ARROW_RETURN_NOT_OK(status);
  return true;
}

Result<bool> Publication::Drop() {
  ARROW_ASSIGN_OR_RAISE(const bool exists, Exists());
  if (exists) ARROW_RETURN_NOT_OK(connection_.Run("DROP PUBLICATION " + name_));
  return exists;
}

}  // namespace weir::mirror
