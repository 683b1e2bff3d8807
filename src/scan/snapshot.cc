#include "scan/snapshot.h"

#include <ranges>

#include "format/archive.h"
#include "format/config_files.h"
#include "format/schema_history.h"

namespace weir {
namespace {

// The newest that count come first. Where all those are archived, the oldest of the others does.
std::vector<const Instant*> SchemaSources(const Timeline& timeline) {
  std::vector<const Instant*> sources;
  for (const Instant& instant : timeline.instants()) {
    if (instant.completed() && instant.writes_data()) sources.push_back(&instant);
  }
  const auto others = std::ranges::stable_partition(
      sources, [&](const Instant* instant) { return timeline.IsCommitted(instant->time); });
  std::reverse(sources.begin(), others.begin());
  return sources;
}

Status LoadGroupStates(const Context& context, Snapshot& snapshot) {
  const int version = snapshot.config.version;
  std::vector<Instant> instants = snapshot.timeline.instants();
  std::erase_if(instants, [](const Instant& instant) {
    return instant.action != (instant.completed() ? "replacecommit" : "compaction");
  });
  auto replaced = std::make_shared<Snapshot::Replaced>();
  std::mutex mutex;
  ARROW_RETURN_NOT_OK(context.fetcher->ParallelFor(instants.size(), [&](size_t i) {
    const Instant& instant = instants[i];
    ARROW_ASSIGN_OR_RAISE(
        const std::vector<FileGroupId> groups,
        instant.completed() ? ReadCommit(context, instant, version).Map([](CommitMetadata commit) {
          return std::move(commit.replaced);
        })
                            : ReadCompactionPlan(context, instant, version));
    const std::scoped_lock lock(mutex);
    auto& states = instant.completed() ? *replaced : snapshot.pending_compactions;
    for (const FileGroupId& group : groups) {
      std::string& time = states.try_emplace(group, instant.time).first->second;
      time = std::min(time, instant.time);
    }
    return Status::OK();
  }));
  snapshot.replaced = std::move(replaced);
  return Status::OK();
}

}  // namespace

Result<std::optional<Snapshot>> Snapshot::Load(const Context& context) {
  ARROW_ASSIGN_OR_RAISE(std::optional<TableConfig> config, LoadConfig(*context.storage));
  if (!config) return std::nullopt;
  Snapshot snapshot{.config = std::move(*config)};
  ARROW_ASSIGN_OR_RAISE(snapshot.timeline, Timeline::Load(*context.storage, snapshot.config));
  ARROW_RETURN_NOT_OK(snapshot.LoadSchema(context));
  ARROW_RETURN_NOT_OK(LoadGroupStates(context, snapshot));
  return snapshot;
}

Status Snapshot::LoadSchema(const Context& context) {
  std::string json = config.create_schema;
  std::string source;
  for (const Instant* instant : SchemaSources(timeline)) {
    ARROW_ASSIGN_OR_RAISE(CommitMetadata commit, ReadCommit(context, *instant, config.version));
    if (commit.schema_on_read) {
      ARROW_RETURN_NOT_OK(CheckSchemaHistory(context));
      config.write_refusal = "it is a schema-on-read table";
    }
    if (sample_partition.empty() && !commit.stats.empty()) {
      sample_partition = commit.stats.back().group.partition;
    }
    // A service may have been planned with an older schema than that of the last write.
    if (commit.schema.empty() || (commit.is_service && !source.empty())) continue;
    json = std::move(commit.schema);
    source = InstantPath(*instant, config.version);
    if (!commit.is_service) break;
  }
  if (json.empty()) return TableSchema::ForNewTable(arrow::Schema({}), config.name).Value(&schema);
  ARROW_ASSIGN_OR_RAISE(schema, At(context.storage->Describe(source), TableSchema::FromAvro(json)));
  if (!config.drops_partition_columns) return Status::OK();
  return schema.WithColumns(config.partition).Value(&schema);
}

bool Snapshot::IsReplaced(const FileGroupId& group) const {
  const auto found = replaced->find(group);
  return found != replaced->end() && timeline.IsCommitted(found->second);
}

Result<bool> Snapshot::Outlasted(const Context& context, const std::string& instant,
                                 const std::string& other) const {
  if (instant >= other) return true;
  if (const Instant* write = timeline.FindWrite(instant)) return write->completion_time >= other;
  const std::scoped_lock lock(slow_writes->mutex);
  auto& times = slow_writes->completion_times;
  if (!times) {
    // On one thread, which cannot take up other work that waits for this lock.
    Context alone = context;
    alone.executor = alone.fetcher = std::make_shared<Executor>(1);
    ARROW_ASSIGN_OR_RAISE(times, ReadSlowArchivedWrites(alone.WithWorkspace()));
  }
  const auto found = times->find(instant);                 // NOLINT(*-optional-access)
  return found != times->end() && found->second >= other;  // NOLINT(*-optional-access)
}

}  // namespace weir
