#include "weir/view.h"

#include <filesystem>

#include "base/local_path.h"
#include "engine/engine.h"
#include "views/refresh.h"

namespace weir {
namespace views {
namespace {

std::string LastingPath(const std::string& path) {
  if (path.empty() || IsUri(path)) return path;
  return std::filesystem::absolute(path).lexically_normal().string();
}

Result<int64_t> CommitsSince(const engine::Engine& table, const std::string& path,
                             const query::Position& position) {
  ARROW_ASSIGN_OR_RAISE(const engine::Engine other, table.OpenOther(path));
  ARROW_ASSIGN_OR_RAISE(query::TableSource source,
                        query::TableSource::Load(other, /*needs_position=*/true));
  ARROW_RETURN_NOT_OK(source.StartFrom(position));
  return source.commits();
}

Result<ViewInfo> DescribeView(const engine::Engine& table) {
  const Context context = table.context().WithWorkspace();
  ARROW_ASSIGN_OR_RAISE(const std::optional<LoadedView> view, LoadedView::Load(context));
  if (!view || !view->latest) return NoSuchView(context, view.has_value());
  const Manifest& manifest = view->latest->manifest;
  ViewInfo info{.sql = manifest.sql, .last_refresh = view->latest->instant};
  for (const Manifest::Run& run : manifest.runs) info.state_bytes += run.extent.bytes;
  for (const auto& [name, position] : manifest.positions) {
    const std::string& path = manifest.tables.at(name);
    const Result<int64_t> behind = CommitsSince(table, path, position);
    info.sources.push_back({name, path, position.instant, behind.ValueOr(0), behind.status()});
  }
  info.problem = DiagnoseView(table, *view, manifest);
  return info;
}

}  // namespace
}  // namespace views

Result<View> View::Open(const std::string& path, const TableOptions& options) {
  ARROW_ASSIGN_OR_RAISE(Table table, Table::Open(path, options));
  return View(std::move(table));
}

Result<RefreshResult> View::Create(const std::string& sql,
                                   const std::map<std::string, std::string>& tables,
                                   const RefreshOptions& options) const {
  return Guarded([&] {
    std::map<std::string, std::string> lasting;
    for (const auto& [name, path] : tables) lasting[name] = views::LastingPath(path);
    return views::CreateView(engine::Engine::Of(table_), sql, lasting, options);
  });
}

Result<RefreshResult> View::Refresh(const RefreshOptions& options) const {
  return Guarded([&] { return views::RefreshView(engine::Engine::Of(table_), options); });
}

Result<ViewInfo> View::Info() const {
  return Guarded([&] { return views::DescribeView(engine::Engine::Of(table_)); });
}

Status View::Drop() const {
  return Guarded([&] { return views::DropView(engine::Engine::Of(table_)); });
}

}  // namespace weir
