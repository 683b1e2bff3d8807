#pragma once

#include "engine/engine.h"
#include "views/loaded_view.h"
#include "weir/view.h"

namespace weir::views {

// A view's table can gain and widen columns as any other. This fails if `columns` need more.
Status CheckTableTakes(const arrow::Schema& columns, const scan::Snapshot& view,
                       arrow::MemoryPool* pool);

// Why a refresh would have to rebuild the view, or fail. It reads neither rows nor state.
Status DiagnoseView(const engine::Engine& table, const LoadedView& view, const Manifest& latest);

// `tables` has paths that hold wherever the view is used.
Result<RefreshResult> CreateView(const engine::Engine& table, const std::string& sql,
                                 const std::map<std::string, std::string>& tables,
                                 const RefreshOptions& options);
Result<RefreshResult> RefreshView(const engine::Engine& table, const RefreshOptions& options);

// Deletes the view's files and no others. If it is cut short, it can be repeated.
Status DropView(const engine::Engine& table);

}  // namespace weir::views
