#include "weir/view.h"

#include <filesystem>

#include "base/local_path.h"
#include "base/profile.h"
#include "engine/engine.h"
#include "views/refresh.h"

namespace weir {
namespace views {
namespace {

std::string LastingPath(const std::string& path) {
  if (path.empty() || IsUri(path)) return path;
  return std::filesystem::absolute(path).lexically_normal().string();
}

Status MeasureLag(const engine::Engine& table, const query::Position& position,
                  ViewInfo::Source& info) {
  ARROW_ASSIGN_OR_RAISE(const engine::Engine other, table.OpenOther(info.path));
  ARROW_ASSIGN_OR_RAISE(query::TableSource source,
                        query::TableSource::Load(other, /*needs_position=*/true));
  ARROW_RETURN_NOT_OK(source.StartFrom(position));
  info.commits_behind = source.commits();
  info.seconds_behind = source.SecondsBehind();
  return Status::OK();
}

Profile& ProfileIn(RefreshResult& result) { return result.write.profile; }

Result<ViewInfo> DescribeView(const engine::Engine& table) {
  const Context context = table.context().WithWorkspace();
  ARROW_ASSIGN_OR_RAISE(const std::optional<LoadedView> view, LoadedView::Load(context));
  if (!view || !view->latest) return NoSuchView(context, view.has_value());
  const Manifest& manifest = view->latest->manifest;
  ViewInfo info{.sql = manifest.sql, .last_refresh = view->latest->instant};
  for (const Manifest::Run& run : manifest.runs) info.state_bytes += run.extent.bytes;
  for (const auto& [name, position] : manifest.positions) {
    ViewInfo::Source& source =
        info.sources.emplace_back(name, manifest.tables.at(name), position.instant);
    source.problem = MeasureLag(table, position, source);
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
  const auto create = [&] {
    std::map<std::string, std::string> lasting;
    for (const auto& [name, path] : tables) lasting[name] = views::LastingPath(path);
    return views::CreateView(engine::Engine::Of(table_), sql, lasting, options);
  };
  return RunProfiled(create, views::ProfileIn);
}

Result<RefreshResult> View::Refresh(const RefreshOptions& options) const {
  return RunProfiled([&] { return views::RefreshView(engine::Engine::Of(table_), options); },
                     views::ProfileIn);
}

Result<ViewInfo> View::Info() const {
  return Guarded([&] { return views::DescribeView(engine::Engine::Of(table_)); });
}

Status View::Drop() const {
  return Guarded([&] { return views::DropView(engine::Engine::Of(table_)); });
}

}  // namespace weir
