#pragma once

#include "flight/methods/flight_sql.h"
#include "flight/tokens.h"
#include "flight/transport/transport.h"

namespace weir::flight {

// Decides which calls are let in, and passes each to the code for its method.
class Service {
 public:
  Service(ServerState& server, Tokens tokens, bool is_read_only)
      : server_(server),
        tokens_(std::move(tokens)),
        is_read_only_(is_read_only),
        sql_(server, is_read_only) {}

  // This must outlive it.
  CallHandler handler();

 private:
  Status Admit(Call& call);
  Status Serve(Call& call);
  void Record(Call& call, const Status& status, std::string_view outcome, double seconds);

  Status Describe(Call& call);
  Status Get(Call& call);
  Status Put(Call& call);
  Status Act(Call& call);

  ServerState& server_;
  const Tokens tokens_;
  const bool is_read_only_;
  const FlightSql sql_;
  std::atomic<int64_t> streams_ = 0;  // With those that wait.
  std::atomic<int64_t> short_calls_ = 0;
};

}  // namespace weir::flight
