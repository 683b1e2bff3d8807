#pragma once

#include <map>
#include <optional>

#include "mirror/postgres/connection.h"
#include "mirror/postgres/lsn.h"
#include "mirror/postgres/source_table.h"

// The server's settings, and the slot and publication that a mirror keeps there. Their names are
// the mirror's own, and need no quoting.
namespace weir::mirror {

// These give what must be changed, each with its statement.

// For the server and the role to give changes at all, and without harm.
Result<std::vector<std::string>> UnmetNeedsOfStream(Connection& connection);
// For creating a slot and a publication.
Result<std::vector<std::string>> UnmetNeedsOfSlot(Connection& connection, bool allow_unlimited_wal);
// Fails unless there are none.
Status RefuseUnmet(const std::vector<std::string>& needs);
Status CheckServer(Connection& connection);

// Which log a position is of.
struct ServerIdentity {
  std::string system;  // A standby and a restored backup have that of their origin.
  std::string database;
  int timeline = 0;

  static Result<ServerIdentity> Of(Connection& replication);
};

// Where the log of the `server`, which is on another timeline, parts from that of `timeline`. 0 if
// it does not stem from that.
Result<Lsn> EndOfTimeline(Connection& replication, const ServerIdentity& server, int timeline);

struct Slot {
  Lsn confirmed = 0;      // 0 while it is being created.
  std::string user;       // The process that streams from it, if any.
  std::string elsewhere;  // The database that it is of, if that is not the session's.
  bool is_lost = false;
  int64_t retained_bytes = 0;
  std::optional<int64_t> safe_bytes;
  Lsn end_of_log = 0;

  static Result<std::optional<Slot>> Find(Connection& connection, const std::string& name);
};

// The slots of mirrors of this database that are not running.
Result<Rows> ListIdleSlots(Connection& connection);

// What a new slot waits for.
constexpr const char* kOpenTransactions =
    "the transactions that are open in any database of the server; pg_stat_activity shows them";
Status CreateSlot(Connection& connection, const std::string& name);
Status DropSlot(Connection& connection, const std::string& name);

// A position after every transaction that has been committed, which the stream will soon reach.
Result<Lsn> PositionOfNow(Connection& connection);

class Publication {
 public:
  // `connection` must outlive it.
  Publication(Connection& connection, std::string name)
      : connection_(connection), name_(std::move(name)) {}

  Status CreateIfMissing();
  // Its tables, with their names in SQL. Empty if it is missing, or would hold back any change.
  Result<std::optional<std::map<Oid, std::string>>> Tables();
  // These give false if the table is locked or gone, so that the next survey must try again.
  Result<bool> Add(const std::string& table) { return Alter("ADD", table); }
  Result<bool> Remove(const std::string& table) { return Alter("DROP", table); }
  // False if there was none.
  Result<bool> Drop();

 private:
  Result<bool> Exists();
  Result<bool> Alter(std::string_view how, const std::string& table);

  Connection& connection_;
  std::string name_;
};

}  // namespace weir::mirror
