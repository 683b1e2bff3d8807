#include "weir/view.h"

#include <filesystem>

#include "base/log.h"
#include "format/config_files.h"
#include "format/past_holds.h"
#include "table/table_factory.h"
#include "views/refresh.h"
#include "write/write_gate.h"

namespace weir {
namespace views {
namespace {

ViewSite SiteOf(const Table& table) {
  const int threads = TableFactory::PartsOf(table).second.threads;
  return {table,
          [threads](const std::string& path) { return Table::Open(path, {.threads = threads}); }};
}

std::string LastingPath(const std::string& path) {
  if (path.empty() || path.find("://") != std::string::npos) return path;
  return std::filesystem::absolute(path).lexically_normal().string();
}

Result<int64_t> CommitsSince(const ViewSite& site, const std::string& path,
                             const Position& position) {
  ARROW_ASSIGN_OR_RAISE(const Table table, site.open(path));
  ARROW_ASSIGN_OR_RAISE(Source source, Source::Load(table, /*needs_position=*/true));
  ARROW_RETURN_NOT_OK(source.StartFrom(position));
  return source.commits();
}

Result<ViewInfo> DescribeView(const ViewSite& site) {
  const Context context = TableFactory::PartsOf(site.table).first;
  ARROW_ASSIGN_OR_RAISE(const std::optional<LoadedView> view, LoadedView::Load(context));
  if (!view || !view->latest) return NoSuchView(context, view.has_value());
  const Manifest& manifest = view->latest->manifest;
  ViewInfo info{.sql = manifest.sql, .last_refresh = view->latest->instant};
  for (const Manifest::Run& run : manifest.runs) info.state_bytes += run.extent.bytes;
  for (const auto& [name, position] : manifest.positions) {
    const std::string& path = manifest.tables.at(name);
    const Result<int64_t> behind = CommitsSince(site, path, position);
    info.sources.push_back({name, path, position.instant, behind.ValueOr(0), behind.status()});
  }
  return info;
}

// What makes it a view goes last, so that a drop that is cut short can be repeated. Its commits go
// first, so that no reader takes what is left for all of it.
Status DeleteViewFiles(Storage& storage) {
  constexpr const char* kHudiFolder = ".hoodie";
  constexpr const char* kHudiProperties = "hoodie.properties";
  for (const std::string folder : {kHudiFolder, ""}) {
    ARROW_ASSIGN_OR_RAISE(const std::vector<FileEntry> entries, storage.List(folder));
    std::vector<std::string> files;
    for (const FileEntry& entry : entries) {
      if (entry.name == kHudiFolder || entry.name == kHudiProperties) continue;
      if (entry.is_folder) ARROW_RETURN_NOT_OK(storage.DeleteTree(JoinPath(folder, entry.name)));
      if (!entry.is_folder) files.push_back(JoinPath(folder, entry.name));
    }
    ARROW_RETURN_NOT_OK(storage.Delete(files));
  }
  return storage.DeleteTree("");
}

Status DropView(const ViewSite& site) {
  const Context context = TableFactory::PartsOf(site.table).first;
  ARROW_ASSIGN_OR_RAISE(const std::optional<TableConfig> config, LoadConfig(*context.storage));
  if (!config) return NoSuchView(context, /*is_unfinished=*/false);
  if (!IsView(*config))
    return InvalidInput(context.storage->Describe(""), " is a table, not a view");
  // A damaged view can be dropped too. Holds that are left run out.
  const std::optional<LoadedView> view = LoadedView::Load(context).ValueOr(std::nullopt);
  const Manifest manifest = view && view->latest ? view->latest->manifest : Manifest();
  for (const auto& [name, position] : manifest.positions) {
    const Result<Table> source = site.open(manifest.tables.at(name));
    const Status status =
        source.ok() ? ReleaseHold(*TableFactory::PartsOf(*source).first.storage, manifest.id)
                    : source.status();
    if (!status.ok())
      Log(LogLevel::kWarning,
          Concat("table ", name,
                 " keeps its past for this view until that runs out: ", status.message()));
  }
  PrepareForStop();
  return DeleteViewFiles(*context.storage);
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
    return views::CreateView(views::SiteOf(table_), sql, lasting, options);
  });
}

Result<RefreshResult> View::Refresh(const RefreshOptions& options) const {
  return Guarded([&] { return views::RefreshView(views::SiteOf(table_), options); });
}

Result<ViewInfo> View::Info() const {
  return Guarded([&] { return views::DescribeView(views::SiteOf(table_)); });
}

Status View::Drop() const {
  return Guarded([&] { return views::DropView(views::SiteOf(table_)); });
}

}  // namespace weir
