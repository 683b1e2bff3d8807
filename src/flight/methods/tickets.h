#pragma once

#include "distributed/read_parts.h"

namespace weir::flight {

// What a ticket or a descriptor asks to read. The server keeps nothing about either.
struct Wanted {
  std::string sql;  // If so, it has nothing else.
  std::string table;
  distributed::ReadPart part;
  std::optional<int64_t> endpoints;

  // A JSON object, or a table's name.
  static Result<Wanted> Parse(const std::string& text);
  static Result<Wanted> Of(const wire::FlightDescriptor& descriptor);
  std::string ToTicket() const;
};

// Whether a ticket or a command is one of Flight SQL's, which are protobuf's Any.
bool IsFlightSql(std::string_view bytes);

}  // namespace weir::flight
