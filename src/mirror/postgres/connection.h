#pragma once

#include <atomic>
#include <chrono>
#include <memory>
#include <stop_token>
#include <vector>

#include "base/errors.h"

struct pg_conn;

namespace weir::mirror {

// A name as SQL takes it, whatever is in it.
std::string Identifier(std::string_view name);

// The answer to a query, as texts. Null is empty.
using Row = std::vector<std::string>;
using Rows = std::vector<Row>;

// Fails for an address that libpq would refuse or misread. The failure shows nothing of it, since
// it may hold a password.
Status CheckAddress(const std::string& address);

// Where connections go, and what they have in common. Thread-safe.
struct Database {
  std::string address;
  std::stop_token cancelled;  // Ends every wait.
  // Set by each failure that a new connection may not have.
  std::atomic<bool> was_lost = false;
};

// A session in which values have one text whatever the server's settings are. For one thread at a
// time.
class Connection {
 public:
  enum class Kind : uint8_t { kPlain, kReplication };

  // `database` must outlive it.
  static Result<Connection> Open(Database& database, Kind kind = Kind::kPlain);

  // As postgresql://USER@HOST:PORT/DATABASE.
  std::string Describe() const;
  // Such as 180006.
  int server_version() const;
  // The SQLSTATE of the latest failure.
  const std::string& error_code() const { return error_code_; }

  // It may be several statements. Gives the rows of the last. If it takes long, the log is told
  // what it `waits_for`.
  Result<Rows> Query(const std::string& sql, std::string_view waits_for = "");
  Status Run(const std::string& sql) { return Query(sql).status(); }
  // For a query that gives just one row.
  Result<Row> QueryRow(const std::string& sql, std::string_view waits_for = "");

  // Runs a COPY TO STDOUT or a START_REPLICATION, whose messages follow.
  Status StartCopy(const std::string& sql) { return Run(sql); }
  struct Message {
    std::string_view bytes;  // Empty if none has come in time. They last until the next call.
    bool is_end = false;
  };
  // It fails for one of more than `most_bytes`, though only once libpq holds that.
  Result<Message> Receive(int64_t most_bytes);
  Status Send(std::string_view message);

 private:
  struct Close {
    void operator()(pg_conn* connection) const;
    void operator()(char* message) const;
  };

  Connection(Database& database, pg_conn* connection)
      : database_(&database), connection_(connection) {}

  // Waits a moment for bytes, and gives them to libpq.
  Status ReadMore();
  Result<Rows> TakeResults(std::string_view waits_for = "");
  Status Lost() const;

  Database* database_;
  std::unique_ptr<pg_conn, Close> connection_;
  std::unique_ptr<char, Close> message_;
  std::string error_code_;
};

}  // namespace weir::mirror
