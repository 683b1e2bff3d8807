#pragma once

#include "views/manifest.h"
#include "weir/view.h"

namespace weir::views {

// A view's table, and the way to its sources, which tests replace.
struct ViewSite {
  Table table;
  std::function<Result<Table>(const std::string& path)> open;
};

struct LoadedView {
  Snapshot snapshot;
  std::optional<LatestManifest> latest;  // Empty if its creation has not ended.

  // Empty if there is no table. Fails if it is not a view's.
  static Result<std::optional<LoadedView>> Load(const Context& context);
};

// The error for a call that needs a view where there is none.
Status NoSuchView(const Context& context, bool is_unfinished);

// Under which a view holds the past of its tables. A copy of its folder has its own.
std::string HolderName(const Context& view, const Manifest& manifest);

// Why a refresh would have to rebuild the view, or fail. It reads neither rows nor state.
Status DiagnoseView(const ViewSite& site, const LoadedView& view, const Manifest& latest);

// `tables` has paths that hold wherever the view is used.
Result<RefreshResult> CreateView(const ViewSite& site, const std::string& sql,
                                 const std::map<std::string, std::string>& tables,
                                 const RefreshOptions& options);
Result<RefreshResult> RefreshView(const ViewSite& site, const RefreshOptions& options);

}  // namespace weir::views
