#pragma once

#include "views/manifest.h"

namespace weir::views {

struct LoadedView {
  scan::Snapshot snapshot;
  std::optional<LatestManifest> latest;  // Empty if its creation has not ended.

  // Empty if there is no table. Fails if it is not a view's.
  static Result<std::optional<LoadedView>> Load(const Context& context);
};

// The error for a call that needs a view where there is none.
Status NoSuchView(const Context& context, bool is_unfinished);

// Under which a view holds the past of its tables. A copy of its folder has its own.
std::string HolderName(const Context& view, const Manifest& manifest);

// True also if the drop has only begun.
bool HasBeenDropped(const Context& context);

}  // namespace weir::views
