#pragma once

#include "flight/methods/upload.h"

// The calls of Flight SQL. Arrow's server class decodes them, but has no socket here.
namespace weir::flight {

class FlightSql {
 public:
  FlightSql(ServerState& server, bool is_read_only);
  ~FlightSql();
  FlightSql(const FlightSql&) = delete;
  FlightSql& operator=(const FlightSql&) = delete;

  Result<wire::FlightInfo> Describe(Call& call, const wire::FlightDescriptor& descriptor) const;
  // The tickets of queries are the server's own, so this is for listings.
  Status Send(Call& call, const wire::Ticket& ticket) const;
  Status Receive(Call& call, Upload& upload) const;
  Status Act(Call& call, const wire::Action& action) const;

  static std::vector<wire::ActionType> Actions();

 private:
  class Commands;
  std::unique_ptr<Commands> commands_;
};

}  // namespace weir::flight
