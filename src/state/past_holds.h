#pragma once

#include <chrono>

#include "config/context.h"

// A view asks the cleaner of each of its tables to keep the changes since some time. A hold that is
// not renewed runs out, so that a view that has been abandoned does not keep files for ever.
namespace weir::state {

struct PastHold {
  std::string holder;  // It must be fit for a file's name.
  std::string since;
  std::string view;  // Its absolute path or URI. Empty if the hold does not say.

  std::string path() const;
};

Status HoldPast(const Context& context, const PastHold& hold);
// As HoldPast, but writes nothing if the hold has been written lately.
Status RenewHold(const Context& context, const PastHold& hold);
Status ReleaseHold(Storage& storage, const std::string& holder);

// All holds, also those that have run out.
Result<std::vector<PastHold>> ListHolds(const Context& context);

// Those that have been written within `life`.
Result<std::vector<PastHold>> LiveHolds(const Context& context, std::chrono::hours life);
// The earliest time of those. Empty if there is none.
Result<std::string> EarliestHold(const Context& context, std::chrono::hours life);

}  // namespace weir::state
