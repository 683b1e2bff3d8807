#pragma once

#include <chrono>

#include "storage/context.h"

// A view asks the cleaner of each of its tables to keep the changes since some time. A hold that is
// not renewed runs out, so that a view that has been abandoned does not keep files for ever.
namespace weir {

// `holder` must be fit for a file's name.
Status HoldPast(const Context& context, const std::string& holder, const std::string& since);
// The same, but it writes nothing if the hold has been written lately.
Status RenewHold(const Context& context, const std::string& holder, const std::string& since);
Status ReleaseHold(Storage& storage, const std::string& holder);

// The earliest time of those that have been written within `life`. Empty if there is none.
Result<std::string> EarliestHold(const Context& context, std::chrono::hours life);

}  // namespace weir
