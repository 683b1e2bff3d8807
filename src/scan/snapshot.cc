#include "scan/snapshot.h"

#include <ranges>

#include "format/commit_metadata.h"
#include "format/config_files.h"

namespace weir {
namespace {

Result<TableSchema> LoadSchema(const Context& context, const TableConfig& config,
                               const Timeline& timeline) {
  for (const Instant& instant : timeline.instants() | std::views::reverse) {
    if (!instant.completed() || !instant.writes_data()) continue;
    ARROW_ASSIGN_OR_RAISE(const CommitMetadata commit,
                          ReadCommit(context, instant, config.version));
    if (commit.schema_on_read) {
      return Unsupported(context.storage->Describe(""),
                         ": schema-on-read tables are not supported");
    }
    if (commit.schema.empty()) continue;
    return At(context.storage->Describe(InstantPath(instant, config.version)),
              TableSchema::FromAvro(commit.schema));
  }
  if (config.create_schema.empty()) return TableSchema::ForNewTable(arrow::Schema({}), config.name);
  return At(context.storage->Describe(""), TableSchema::FromAvro(config.create_schema));
}

Status LoadGroupStates(const Context& context, Snapshot& snapshot) {
  const int version = snapshot.config.version;
  for (const Instant& instant : snapshot.timeline.instants()) {
    if (instant.action == "replacecommit" && instant.completed()) {
      ARROW_ASSIGN_OR_RAISE(const CommitMetadata commit, ReadCommit(context, instant, version));
      snapshot.replaced.insert(commit.replaced.begin(), commit.replaced.end());
    } else if (instant.action == "compaction" && !instant.completed()) {
      ARROW_ASSIGN_OR_RAISE(const auto groups, ReadCompactionPlan(context, instant, version));
      for (const FileGroupId& group : groups) snapshot.pending_compactions[group] = instant.time;
    }
  }
  return Status::OK();
}

}  // namespace

Result<std::optional<Snapshot>> Snapshot::Load(const Context& context) {
  ARROW_ASSIGN_OR_RAISE(std::optional<TableConfig> config, LoadConfig(*context.storage));
  if (!config) return std::nullopt;
  Snapshot snapshot{.config = std::move(*config)};
  ARROW_ASSIGN_OR_RAISE(snapshot.timeline, Timeline::Load(*context.storage, snapshot.config));
  ARROW_ASSIGN_OR_RAISE(snapshot.schema, LoadSchema(context, snapshot.config, snapshot.timeline));
  ARROW_RETURN_NOT_OK(LoadGroupStates(context, snapshot));
  return snapshot;
}

}  // namespace weir
