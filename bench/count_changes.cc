// A client that only counts the changes of a slot: the most that any mirror could take in.
//
// Usage: count_changes ADDRESS SLOT PUBLICATION CHANGES

#include <libpq-fe.h>

#include <cstdlib>
#include <iostream>
#include <string>

int main(int count, char** arguments) {
  constexpr int kHeaderBytes = 25;
  if (count != 5) return 2;
  PGconn* connection = PQconnectdb((std::string(arguments[1]) + "?replication=database").c_str());
  PQclear(PQexec(connection, (std::string("START_REPLICATION SLOT ") + arguments[2] +
                              " LOGICAL 0/0 (proto_version '1', publication_names '" +
                              arguments[3] + "')")
                                 .c_str()));
  for (int64_t left = std::strtoll(arguments[4], nullptr, 10); left > 0;) {
    char* message = nullptr;
    const int size = PQgetCopyData(connection, &message, /*async=*/0);
    if (size < 0) {
      std::cerr << PQerrorMessage(connection);
      return 1;
    }
    const char kind = message[0] == 'w' && size > kHeaderBytes ? message[kHeaderBytes] : '\0';
    if (kind == 'I' || kind == 'U' || kind == 'D') --left;
    PQfreemem(message);
  }
  PQfinish(connection);
  return 0;
}
