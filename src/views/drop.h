#pragma once

#include "views/refresh.h"

namespace weir::views {

// Deletes the view's files and no others. If it is cut short, it can be repeated.
Status DropView(const ViewSite& site);

}  // namespace weir::views
