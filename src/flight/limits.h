#pragma once

#include <chrono>
#include <map>
#include <string>

#include "memory/workspace.h"

namespace weir::flight {

using Milliseconds = std::chrono::milliseconds;
using SteadyClock = std::chrono::steady_clock;

constexpr int64_t kMostRequestBytes = 4 * kMiB;  // A ticket, command, action or parameters.
constexpr int kMostShortCalls = 128;

// A client that has taken or sent nothing for this long has no claim to more than one message.
constexpr Milliseconds kStallTime(250);
// A stream that has been stalled for this long ends, if nothing else would let others go on.
constexpr Milliseconds kMostTimeInTheWay(2000);

// The server's options, and what follows from them and the budget. See docs/reference/sizing.md.
struct Limits {
  int64_t outbound_threshold = 64 * kMiB;
  Milliseconds ready_timeout{60'000};
  Milliseconds drain_timeout{25'000};
  int64_t pool_bytes = 0;
  int64_t most_streams = 256;
  bool requires_end_marker = false;

  int64_t scan_bytes = 0;  // For the file slices that streams have open.
  int threads = 1;

  // Takes the server's own keys out of `settings`.
  static Result<Limits> Take(std::map<std::string, std::string>& settings, int64_t budget_bytes,
                             int threads);

  // Half of the pool is one message for each stream, so that stalled ones never hold the rest.
  int64_t message_bytes() const { return std::min(pool_bytes / 2 / most_streams, 2 * kMiB); }
  // A quarter of the pool is for incoming messages, and so is the most that one may have.
  int64_t receiving_bytes() const { return std::min(pool_bytes / 4, kGiB); }
  int64_t sending_bytes() const { return pool_bytes - receiving_bytes(); }
  WorkSizes scan_sizes() const;
};

}  // namespace weir::flight
