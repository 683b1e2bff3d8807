#pragma once

#include "views/loaded_view.h"
#include "weir/view.h"

namespace weir::views {

// A view's table, and the way to its sources, which tests replace.
struct ViewSite {
  Table table;
  std::function<Result<Table>(const std::string& path)> open;
};

// Why a refresh would have to rebuild the view, or fail. It reads neither rows nor state.
Status DiagnoseView(const ViewSite& site, const LoadedView& view, const Manifest& latest);

// `tables` has paths that hold wherever the view is used.
Result<RefreshResult> CreateView(const ViewSite& site, const std::string& sql,
                                 const std::map<std::string, std::string>& tables,
                                 const RefreshOptions& options);
Result<RefreshResult> RefreshView(const ViewSite& site, const RefreshOptions& options);

}  // namespace weir::views
