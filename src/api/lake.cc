#include "api/lake.h"

#include <filesystem>

#include "base/local_path.h"
#include "base/log.h"
#include "base/text.h"
#include "hudi/properties/config_files.h"
#include "storage/local/local_storage.h"
#include "storage/s3/s3_storage.h"
#include "storage/wrapped_storage.h"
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

std::string WithoutScheme(const std::string& uri) {
  const size_t end = uri.find("://");
  std::string rest = end == std::string::npos ? uri : uri.substr(end + 3);
  while (rest.size() > 1 && rest.ends_with('/')) rest.pop_back();
  return rest;
}

}  // namespace

Result<Lake> Lake::Open(const std::string& root, const TableOptions& options) {
  ARROW_ASSIGN_OR_RAISE(const Options parsed, ParseOptions(options));
  arrow::MemoryPool* pool = MemoryBudget::OfProcess().pool();
  Lake lake;
  lake.options_ = options;
  lake.fetcher_ = std::make_shared<Executor>(parsed.tuning.listing_parallelism);
  StorageTree tree;
  if (IsS3Uri(root)) {
    lake.root_ = "s3://" + WithoutScheme(root);
    ARROW_ASSIGN_OR_RAISE(
        tree, MakeS3Tree(root, std::make_shared<Clock>(), pool, options.storage_options));
  } else {
    ARROW_ASSIGN_OR_RAISE(const std::string path, LocalPath(root));
    std::error_code error;
    lake.root_ = std::filesystem::canonical(path, error);
    if (error || !std::filesystem::is_directory(lake.root_, error))
      return MakeError(ErrorKind::kNotFound,
                       Concat("there is no folder ", root, "; create it first"));
    tree = [top = lake.root_, pool](const std::string& folder) {
      return MakeLocalStorageBeneath(top, folder, pool);
    };
  }
  lake.tree_ = [tree, top = lake.root_](const std::string& folder) {
    return Confine(tree(folder), top);
  };
  ARROW_RETURN_NOT_OK(lake.FoldersIn(""));
  ARROW_ASSIGN_OR_RAISE(const std::optional<hudi::TableConfig> config,
                        hudi::LoadConfig(*lake.tree_("")));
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
  const auto look = [&](size_t i) -> Status {
    const std::string name = JoinPath(folder, folders[i]);
    const Result<bool> is_table = HasTable(name);
    if (!is_table.ok() && !is_on_object_store()) {
      Log(LogLevel::kWarning, "left out of the listing: " + is_table.status().message());
      return Status::OK();
    }
    ARROW_RETURN_NOT_OK(is_table);
    if (!*is_table) return ListUnder(name).Value(&found[i]);
    found[i] = {name};
    return Status::OK();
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
  const std::string top = JoinPath(WithoutScheme(root_), "x");
  const std::string_view prefix = std::string_view(top).substr(0, top.size() - 1);
  std::error_code ignored;
  const std::string whole =
      IsS3Uri(path)
          ? WithoutScheme(path)
          : std::filesystem::weakly_canonical(LocalPath(path).ValueOr(""), ignored).string();
  if (IsS3Uri(path) == IsS3Uri(root_) && whole.starts_with(prefix))
    return whole.substr(prefix.size());
  return Unsupported("the table ", Quoted(NameOf(WithoutScheme(path))), " is outside ", root_);
}

Result<TableOutline> OutlineOf(const Table& table) {
  TableOutline outline;
  ARROW_RETURN_NOT_OK(engine::Engine::Of(table).WithSnapshot([&](const scan::Snapshot& snapshot) {
    const hudi::TableConfig& config = snapshot.config;
    outline = {snapshot.schema.data, config.key, txn::IsView(config)};
    for (const std::string& column : config.partition) {
      if (!config.global_key && std::ranges::count(outline.key, column) == 0)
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
