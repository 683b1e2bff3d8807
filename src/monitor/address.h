#pragma once

#include "base/errors.h"

namespace weir::monitor {

// Where to listen.
struct Address {
  // From HOST:PORT. `flag` is for the error.
  static Result<Address> Parse(const std::string& flag, const std::string& text);

  std::string host;  // An IPv6 address is in brackets.
  int port = 0;      // 0 is any that is free.
};

}  // namespace weir::monitor
