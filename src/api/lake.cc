#include "api/lake.h"

#include <cerrno>

#include "base/log.h"
#include "base/text.h"
#include "state/settings.h"
#include "txn/refusals.h"
#include "views/refresh.h"

namespace weir::api {
namespace {

bool IsPlainFolderName(const std::string& name) {
  constexpr size_t kMostBytes = 255;
  const auto is_odd = [](char c) { return (c >= 0 && c < ' ') || c == '\\'; };
  return !name.empty() && name.size() <= kMostBytes && !name.starts_with('.') && IsUtf8(name) &&
         std::ranges::none_of(name, is_odd);
}

Status CheckTableName(const std::string& name) {
  const std::vector<std::string> parts = Split(name, '/');
  if (!parts.empty() && parts.size() <= Lake::kMostLevels &&
      std::ranges::all_of(parts, IsPlainFolderName)) {
    return Status::OK();
  }
  return InvalidInput(Quoted(name), " is not a table's name: that is a path of up to ",
                      Lake::kMostLevels,
                      " folders under the root, none of which starts with a dot");
}

std::vector<std::string> NoneServed(const Status& reason) {
  Log(LogLevel::kWarning, "not served: " + reason.message());
  return {};
}

}  // namespace

Result<Lake> Lake::Open(const std::string& root, const TableOptions& options) {
  ARROW_ASSIGN_OR_RAISE(const Options parsed, ParseOptions(options));
  arrow::MemoryPool* pool = MemoryBudget::OfProcess().pool();
  Lake lake;
  lake.options_ = options;
  ARROW_ASSIGN_OR_RAISE(const Location place, Location::Parse(root));
  lake.fetcher_ = std::make_shared<Executor>(parsed.tuning.RequestsAtOnce(!place.is_local()));
  lake.root_ = place.Canonical();
  ARROW_ASSIGN_OR_RAISE(lake.tree_,
                        place.OpenConfined(engine::SetupForTables(pool, options.storage_options)));
  ARROW_RETURN_NOT_OK(lake.FoldersIn(""));
  ARROW_ASSIGN_OR_RAISE(const std::optional<hudi::TableConfig> config,
                        state::LoadConfig(*lake.tree_("")));
  if (config) return InvalidInput(root, " is a table; give the folder that holds it");
  return lake;
}

Result<engine::Engine> Lake::OpenEngine(const std::string& name, std::stop_token cancelled,
                                        const TableOptions& options) const {
  ARROW_RETURN_NOT_OK(CheckTableName(name));
  Context context = engine::DefaultContext("", 1);
  context.storage = tree_(name);
  context.executor = std::make_shared<Executor>(options.threads, cancelled);
  context.fetcher = fetcher_;
  const auto open_other = [lake = *this, cancelled = std::move(cancelled)](
                              const std::string& path) -> Result<engine::Engine> {
    ARROW_ASSIGN_OR_RAISE(const std::string other, lake.NameOfPath(path));
    return lake.OpenEngine(other, cancelled, lake.options_);
  };
  return engine::Engine::Open(std::move(context), std::string(NameOf(name)), options, open_other);
}

Result<bool> Lake::HasTable(const std::string& name) const {
  ARROW_RETURN_NOT_OK(CheckTableName(name));
  ARROW_ASSIGN_OR_RAISE(const std::vector<FileEntry> entries, tree_(name)->List(".hoodie"));
  return std::ranges::any_of(
      entries, [](const FileEntry& entry) { return entry.name.starts_with("hoodie.properties"); });
}

Status Lake::CheckFreePlace(const std::string& name) const {
  for (std::string above(FolderOf(name)); !above.empty(); above = FolderOf(above)) {
    ARROW_ASSIGN_OR_RAISE(const bool is_table, HasTable(above));
    if (is_table)
      return InvalidInput(name, " would lie within the table ", above, "; choose another name");
  }
  ARROW_ASSIGN_OR_RAISE(const std::vector<std::string> within, ListUnder(name));
  if (within.empty()) return Status::OK();
  return InvalidInput(name, " would hold the table ", within[0], "; choose another name");
}

Result<std::vector<std::string>> Lake::FoldersIn(const std::string& folder) const {
  std::vector<std::string> names;
  if (Split(folder, '/').size() == kMostLevels) return names;
  ARROW_ASSIGN_OR_RAISE(const std::vector<FileEntry> entries, tree_("")->List(folder));
  for (const FileEntry& entry : entries) {
    if (entry.is_folder && IsPlainFolderName(entry.name)) names.push_back(entry.name);
  }
  return names;
}

Result<std::vector<std::string>> Lake::ListUnder(const std::string& folder) const {
  ARROW_ASSIGN_OR_RAISE(const std::vector<std::string> folders, FoldersIn(folder));
  std::vector<std::vector<std::string>> found(folders.size());
  const auto tables_at = [&](const std::string& name) -> Result<std::vector<std::string>> {
    const Result<bool> is_table = HasTable(name);
    if (ErrnoOf(is_table.status()) == EACCES) return NoneServed(is_table.status());
    ARROW_RETURN_NOT_OK(is_table);
    return *is_table ? std::vector{name} : ListUnder(name);
  };
  const auto look = [&](size_t i) {
    auto tables = tables_at(JoinPath(folder, folders[i]));
    const bool leads_out = !is_on_object_store() && Is(ErrorKind::kUnsupported, tables.status());
    if (leads_out) tables = NoneServed(tables.status());
    return std::move(tables).Value(&found[i]);
  };
  ARROW_RETURN_NOT_OK(
      fetcher_->ParallelFor(folders.size(), is_on_object_store() ? fetcher_->threads() : 1, look));
  std::vector<std::string> names;
  for (const auto& some : found) names.insert(names.end(), some.begin(), some.end());
  return names;
}

Result<std::vector<std::string>> Lake::List() const { return ListUnder(""); }

Result<std::optional<std::string>> Lake::FindUnder(const std::string& folder,
                                                   const std::string& dotted) const {
  ARROW_ASSIGN_OR_RAISE(std::vector<std::string> folders, FoldersIn(folder));
  std::ranges::stable_partition(folders,
                                [&](const auto& name) { return dotted.starts_with(name); });
  const std::string wanted = ToLower(dotted) + ".";
  for (const std::string& each : folders) {
    if (!wanted.starts_with(ToLower(each) + ".")) continue;
    std::string name = JoinPath(folder, each);
    if (each.size() < dotted.size()) {
      ARROW_ASSIGN_OR_RAISE(auto found, FindUnder(name, dotted.substr(each.size() + 1)));
      if (found) return found;
    } else {
      ARROW_ASSIGN_OR_RAISE(const bool is_table, HasTable(name));
      if (is_table) return name;
    }
  }
  return std::nullopt;
}

Result<std::string> Lake::FindSqlName(const std::string& dotted) const {
  ARROW_ASSIGN_OR_RAISE(const std::optional<std::string> name, FindUnder("", dotted));
  if (name) return *name;
  return MakeError(ErrorKind::kNotFound, Concat("there is no table ", Quoted(dotted),
                                                "; one in a folder is named folder.table"));
}

Result<std::string> Lake::NameOfPath(const std::string& path) const {
  const Result<Location> place = Location::Parse(path);
  const std::string whole = place.ok() && !path.empty() ? place->Canonical() : "";
  if (whole.starts_with(root_ + "/")) return whole.substr(root_.size() + 1);
  const std::string_view name =
      NameOf(std::string_view(path).substr(0, path.find_last_not_of('/') + 1));
  return Unsupported("the table ", Quoted(name), " is outside ", root_);
}

Result<TableOutline> OutlineOf(const Table& table) {
  TableOutline outline;
  ARROW_RETURN_NOT_OK(engine::Engine::Of(table).WithSnapshot([&](const scan::Snapshot& snapshot) {
    const hudi::TableConfig& config = snapshot.config;
    outline = {snapshot.schema.data, config.key, txn::IsView(config)};
    for (const std::string& column : config.partition) {
      if (!config.key.empty() && !config.global_key && std::ranges::count(outline.key, column) == 0)
        outline.key.push_back(column);
    }
    return Status::OK();
  }));
  return outline;
}

Result<RefreshResult> RefreshInLake(const Table& view, const RefreshOptions& options) {
  return views::RefreshView(engine::Engine::Of(view), options);
}

}  // namespace weir::api
