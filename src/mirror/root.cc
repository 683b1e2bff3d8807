#include "mirror/root.h"

#include "schema/column_names.h"
#include "state/settings.h"

namespace weir::mirror {

Result<Root> Root::Open(const std::string& path, const TableOptions& options) {
  ARROW_ASSIGN_OR_RAISE(const engine::Engine whole, engine::Engine::Open(path, options));
  const TableOptions& all = whole.options();
  if (!all.key.empty() || !all.ordering_by.empty() || !all.partition_by.empty() || all.buckets ||
      all.global_key) {
    return InvalidInput("a mirror's tables get their keys from the database, and have no ordering ",
                        "columns, partitions or buckets; leave those options out");
  }
  ARROW_ASSIGN_OR_RAISE(const Location place, Location::Parse(path));
  Root root;
  root.path_ = place.path().substr(0, place.path().find_last_not_of('/') + 1);
  root.options_ = options;
  root.context_ = whole.context();
  ARROW_ASSIGN_OR_RAISE(root.context_.storage,
                        place.Open({root.context_.pool(), options.storage_options,
                                    JoinPath(kStateFolder, "staging")}));
  ARROW_ASSIGN_OR_RAISE(const auto config, state::LoadConfig(root.storage()));
  if (config) return InvalidInput(path, " is a table; give a folder that is to hold the tables");
  return root;
}

Root Root::WithThreads(int threads, const std::stop_token& cancelled) const {
  Root other = *this;
  other.context_.executor = std::make_shared<Executor>(threads, cancelled);
  return other;
}

Result<engine::Engine> Root::OpenTable(const std::string& folder,
                                       std::vector<std::string> key) const {
  Context context = context_;
  ARROW_ASSIGN_OR_RAISE(
      context.storage, Location(path_ + "/" + folder)
                           .Open(engine::SetupForTables(context.pool(), options_.storage_options)));
  TableOptions options = options_;
  options.key = std::move(key);
  const std::string name = schema::StoredName(UnescapePercent(NameOf(folder)));
  return engine::Engine::Open(std::move(context), name.empty() ? "table" : name, options);
}

Result<MirrorState> Root::LoadState() const {
  ARROW_ASSIGN_OR_RAISE(std::optional<MirrorState> state, MirrorState::Load(storage()));
  if (state) return std::move(*state);
  return MakeError(ErrorKind::kNotFound, Concat("there is no mirror in ", storage().Describe("")));
}

}  // namespace weir::mirror
