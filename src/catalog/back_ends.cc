#include "catalog/back_ends.h"

#include <fstream>

#include "catalog/metastore.h"
#include "catalog/sql_reader.h"
#include "catalog/sql_writer.h"

namespace weir::catalog {
namespace {

// NOLINTBEGIN(concurrency-mt-unsafe)
Result<std::string> FindPassword() {
  const char* password = std::getenv("WEIR_HIVE_PASSWORD");
  const char* path = std::getenv("WEIR_HIVE_PASSWORD_FILE");
  if (password != nullptr && *password != '\0') return password;
  // The server wants one even if it checks none. This is what Hive's own driver sends.
  if (path == nullptr || *path == '\0') return "anonymous";
  std::ifstream file(path);
  std::string line;
  std::getline(file, line);
  if (line.ends_with('\r')) line.pop_back();
  if (!line.empty()) return line;
  return InvalidInput(
      "WEIR_HIVE_PASSWORD_FILE must name a readable file with the password on its first line");
}
// NOLINTEND(concurrency-mt-unsafe)

}  // namespace

Result<std::function<Session()>> SessionMaker(const SyncPolicy& policy, const std::string& database,
                                              const std::shared_ptr<Script>& script, bool dry_run) {
  const std::chrono::milliseconds timeout(policy.timeout_ms);
  LinkOptions metastore{
      .timeout = timeout,
      .advice = "is it a metastore, without Kerberos or TLS? HiveServer2 is at jdbc:hive2://"};
  LinkOptions server{
      .timeout = timeout,
      .advice =
          "is it HiveServer2, and does the URL have auth=noSasl just if the server has no SASL?"};
  std::string user = policy.user.empty() ? "anonymous" : policy.user;
  if (!policy.metastore_uris.empty()) {
    ARROW_ASSIGN_OR_RAISE(metastore.servers, ParseMetastoreUris(policy.metastore_uris));
  }
  if (!policy.jdbc_url.empty() && policy.writes_sql()) {
    ARROW_ASSIGN_OR_RAISE(const JdbcAddress address, ParseJdbcUrl(policy.jdbc_url));
    server.servers = address.servers;
    if (!address.user.empty()) user = address.user;
    if (address.uses_sasl) {
      server.sasl_user = user;
      ARROW_ASSIGN_OR_RAISE(server.password, FindPassword());
    }
  }
  return [=] {
    // It reads far quicker than HiveServer2 does, so it is preferred for that in every mode.
    Session session = metastore.servers.empty() ? Session() : MetastoreSession(metastore, database);
    if (!server.servers.empty()) {
      const std::shared_ptr<SqlConnection> connection = MakeSqlConnection(server, user, database);
      if (session.reader == nullptr) session.reader = MakeSqlReader(connection, database);
      session.writer = MakeSqlWriter(connection, database);
    }
    if (script != nullptr) session.writer = MakeSqlWriter(script, database);
    if (dry_run) session.writer = nullptr;
    return session;
  };
}

}  // namespace weir::catalog
