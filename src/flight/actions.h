#pragma once

#include "flight/site.h"

namespace weir::flight {

std::vector<wire::ActionType> OwnActions();

// The one result of such an action.
Result<std::string> RunAction(Site& site, Call& call, const wire::Action& action);

}  // namespace weir::flight
