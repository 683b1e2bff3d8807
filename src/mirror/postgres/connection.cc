#include "mirror/postgres/connection.h"

#include <libpq-fe.h>
#include <poll.h>

#include <array>

#include "base/interrupt.h"
#include "base/log.h"
#include "base/shared_library.h"
#include "base/text.h"
#include "base/units.h"

namespace weir::mirror {
namespace {

struct Libpq {
  SharedLibrary library{"libpq.so.5"};
  WEIR_IMPORT(PQclear);
  WEIR_IMPORT(PQconnectdbParams);
  WEIR_IMPORT(PQconninfoFree);
  WEIR_IMPORT(PQconninfoParse);
  WEIR_IMPORT(PQconsumeInput);
  WEIR_IMPORT(PQdb);
  WEIR_IMPORT(PQerrorMessage);
  WEIR_IMPORT(PQfinish);
  WEIR_IMPORT(PQflush);
  WEIR_IMPORT(PQfreemem);
  WEIR_IMPORT(PQgetCopyData);
  WEIR_IMPORT(PQgetResult);
  WEIR_IMPORT(PQgetvalue);
  WEIR_IMPORT(PQhost);
  WEIR_IMPORT(PQisBusy);
  WEIR_IMPORT(PQnfields);
  WEIR_IMPORT(PQntuples);
  WEIR_IMPORT(PQport);
  WEIR_IMPORT(PQputCopyData);
  WEIR_IMPORT(PQresultErrorField);
  WEIR_IMPORT(PQresultStatus);
  WEIR_IMPORT(PQsendQuery);
  WEIR_IMPORT(PQserverVersion);
  WEIR_IMPORT(PQsetNoticeProcessor);
  WEIR_IMPORT(PQsocket);
  WEIR_IMPORT(PQstatus);
  WEIR_IMPORT(PQuser);
};

const Libpq& Pq() {
  static const Libpq loaded;
  return loaded;
}

// A role's or a server's own settings could change the text of values, hide rows, or end a long
// copy. With the check of the client, a backend that waits for a lock ends when its mirror does.
// A database without an encoding sends its bytes unchecked, so that a bad one stops only its table.
constexpr const char* kSessionSettings = R"(
    SET search_path = ''; SET datestyle = 'ISO'; SET intervalstyle = 'iso_8601';
    SET timezone = 'UTC'; SET extra_float_digits = 3; SET bytea_output = 'hex';
    SET standard_conforming_strings = on; SET row_security = off; SET jit = off;
    SET max_parallel_workers_per_gather = 0; SET default_transaction_read_only = off;
    SET default_transaction_isolation = 'read committed';
    SELECT set_config(name, '0', false) FROM pg_settings WHERE name IN ('statement_timeout',
        'lock_timeout', 'transaction_timeout', 'idle_in_transaction_session_timeout',
        'idle_session_timeout');
    SELECT set_config('client_encoding', 'SQL_ASCII', false)
    WHERE current_setting('server_encoding') = 'SQL_ASCII';
    SELECT set_config(name, '1s', false) FROM pg_settings
    WHERE name = 'client_connection_check_interval' AND version() LIKE '%linux%')";

// libpq's messages have several lines.
std::string OneLine(std::string_view message) {
  std::vector<std::string> lines;
  for (const std::string& line : Split(message, '\n')) {
    if (!Trim(line).empty()) lines.emplace_back(Trim(line));
  }
  return Join(lines, " ");
}

}  // namespace

std::string Identifier(std::string_view name) {
  return '"' + Join(Split(name, '"'), R"("")") + '"';
}

Status CheckAddress(const std::string& address) {
  const std::unique_ptr<PQconninfoOption, void (*)(PQconninfoOption*)> options(
      Pq().PQconninfoParse(address.c_str(), nullptr), Pq().PQconninfoFree);
  if (options == nullptr || address.empty() || address.find('\0') != std::string::npos) {
    return InvalidInput("the source is not the address of a database; give it first, as in ",
                        "postgresql://USER@HOST:PORT/DATABASE");
  }
  for (const PQconninfoOption* option = options.get(); option->keyword != nullptr; ++option) {
    const std::string_view key = option->keyword;
    const std::string_view value = option->val != nullptr ? option->val : "";
    const bool has_part_of_password =
        key == "port"
            ? value.find_first_not_of("0123456789,") != std::string_view::npos
            : (key == "host" || key == "dbname") && value.find('@', 1) != std::string_view::npos &&
                  address.find("%40") == std::string::npos;
    if (!has_part_of_password) continue;
    return InvalidInput("the source's host, port or database is malformed; in a password, write @ ",
                        "as %40 and / as %2F, or put the password in PGPASSWORD or ~/.pgpass");
  }
  return Status::OK();
}

void Connection::Close::operator()(pg_conn* connection) const { Pq().PQfinish(connection); }
void Connection::Close::operator()(char* message) const { Pq().PQfreemem(message); }

Result<Connection> Connection::Open(Database& database, Kind kind) {
  // The address overrides those before it, and those after it override the address.
  const char* patience = std::getenv("PGCONNECT_TIMEOUT");  // NOLINT(concurrency-mt-unsafe)
  const std::vector<std::pair<const char*, const char*>> settings = {
      {"fallback_application_name", "weir"},
      {"connect_timeout", patience != nullptr ? patience : "10"},
      {"keepalives_idle", "30"},
      {"keepalives_interval", "10"},
      {"keepalives_count", "3"},
      {"tcp_user_timeout", "60000"},
      {"dbname", database.address.c_str()},
      {"client_encoding", "UTF8"},
      {"replication", kind == Kind::kReplication ? "database" : "false"},
      {nullptr, nullptr}};
  std::vector<const char*> keys;
  std::vector<const char*> values;
  for (const auto& [key, value] : settings) {
    keys.push_back(key);
    values.push_back(value);
  }
  Connection opened(database, Pq().PQconnectdbParams(keys.data(), values.data(), 1));
  if (Pq().PQstatus(opened.connection_.get()) != CONNECTION_OK) return opened.Lost();
  Pq().PQsetNoticeProcessor(opened.connection_.get(), [](void*, const char*) {}, nullptr);
  ARROW_RETURN_NOT_OK(opened.Run(kSessionSettings));
  return opened;
}

std::string Connection::Describe() const {
  const pg_conn* own = connection_.get();
  return Concat("postgresql://", Pq().PQuser(own), "@", Pq().PQhost(own), ":", Pq().PQport(own),
                "/", Pq().PQdb(own));
}

int Connection::server_version() const { return Pq().PQserverVersion(connection_.get()); }

Status Connection::Lost() const {
  database_->was_lost = true;
  return MakeError(ErrorKind::kSystem,
                   "PostgreSQL: " + OneLine(Pq().PQerrorMessage(connection_.get())));
}

Status Connection::ReadMore() {
  constexpr int kWaitMs = 50;
  const StopScope scope(database_->cancelled);
  ARROW_RETURN_NOT_OK(CheckNotStopped());
  pollfd socket{.fd = Pq().PQsocket(connection_.get()), .events = POLLIN};
  poll(&socket, 1, kWaitMs);
  return Pq().PQconsumeInput(connection_.get()) != 0 ? Status::OK() : Lost();
}

Result<Rows> Connection::TakeResults(std::string_view waits_for) {
  const auto long_after = std::chrono::steady_clock::now() + std::chrono::seconds(3);
  Rows rows;
  Status failure;
  while (true) {
    while (Pq().PQisBusy(connection_.get()) != 0) {
      if (const Status read = ReadMore(); !read.ok()) return failure & read;
      if (!waits_for.empty() && std::chrono::steady_clock::now() > long_after)
        Log(LogLevel::kInfo, Concat("waiting for ", std::exchange(waits_for, "")));
    }
    const std::unique_ptr<PGresult, void (*)(PGresult*)> result(Pq().PQgetResult(connection_.get()),
                                                                Pq().PQclear);
    if (result == nullptr) return failure.ok() ? Result<Rows>(std::move(rows)) : failure;
    const ExecStatusType outcome = Pq().PQresultStatus(result.get());
    if (outcome == PGRES_COPY_OUT || outcome == PGRES_COPY_BOTH) return rows;
    rows.assign(Pq().PQntuples(result.get()), Row(Pq().PQnfields(result.get())));
    for (int row = 0; row < std::ssize(rows); ++row) {
      for (int column = 0; column < std::ssize(rows[row]); ++column)
        rows[row][column] = Pq().PQgetvalue(result.get(), row, column);
    }
    if (outcome != PGRES_FATAL_ERROR || !failure.ok()) continue;
    const char* code = Pq().PQresultErrorField(result.get(), PG_DIAG_SQLSTATE);
    error_code_ = code != nullptr ? code : "08000";
    // A broken connection, a transaction that lost to another, a lack of resources, a shutdown, or
    // an internal error, as the decoder can have after a change to the catalog.
    constexpr std::array kPassing = {"08", "40", "53", "57", "XX"};
    const bool may_pass = std::ranges::any_of(
        kPassing, [&](const char* kind) { return error_code_.starts_with(kind); });
    failure = may_pass ? Lost()
                       : InvalidInput("PostgreSQL: ", Pq().PQresultErrorField(
                                                          result.get(), PG_DIAG_MESSAGE_PRIMARY));
  }
}

Result<Rows> Connection::Query(const std::string& sql, std::string_view waits_for) {
  error_code_.clear();
  if (Pq().PQsendQuery(connection_.get(), sql.c_str()) == 0) return Lost();
  return TakeResults(waits_for);
}

Result<Row> Connection::QueryRow(const std::string& sql, std::string_view waits_for) {
  ARROW_ASSIGN_OR_RAISE(Rows rows, Query(sql, waits_for));
  if (rows.size() != 1) return Status::IOError("PostgreSQL gave ", rows.size(), " rows for one");
  return std::move(rows[0]);
}

Result<Connection::Message> Connection::Receive(int64_t most_bytes) {
  for (bool has_waited = false;; has_waited = true) {
    char* bytes = nullptr;
    const int size = Pq().PQgetCopyData(connection_.get(), &bytes, /*async=*/1);
    message_.reset(bytes);
    if (size > most_bytes) {
      return Status::OutOfMemory("a row of the database takes ", ByteSize(size),
                                 ", which is too much for the memory budget; raise ",
                                 Option("memory"));
    }
    if (size > 0) return Message{{bytes, static_cast<size_t>(size)}};
    if (size < -1) return Lost();
    if (size < 0) {
      ARROW_RETURN_NOT_OK(TakeResults());
      return Message{.is_end = true};
    }
    if (has_waited) return Message();
    ARROW_RETURN_NOT_OK(ReadMore());
  }
}

Status Connection::Send(std::string_view message) {
  const bool is_sent =
      Pq().PQputCopyData(connection_.get(), message.data(), static_cast<int>(message.size())) > 0 &&
      Pq().PQflush(connection_.get()) == 0;
  return is_sent ? Status::OK() : Lost();
}

}  // namespace weir::mirror
