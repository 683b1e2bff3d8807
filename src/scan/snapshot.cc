#include "scan/snapshot.h"

#include <ranges>

#include "format/archive.h"
#include "format/config_files.h"
#include "format/rewrite_plan.h"
#include "format/schema_history.h"
#include "format/schema_widening.h"
#include "format/undo_records.h"
#include "scan/lost_files.h"

namespace weir {
namespace {

// The newest that count come first. Where all those are archived, the oldest of the others does.
std::vector<const Instant*> SchemaSources(const Timeline& timeline) {
  std::vector<const Instant*> sources;
  for (const Instant& instant : timeline.instants()) {
    if (instant.is_completed_write()) sources.push_back(&instant);
  }
  const auto others = std::ranges::stable_partition(
      sources, [&](const Instant* instant) { return timeline.IsCommitted(instant->time); });
  std::reverse(sources.begin(), others.begin());
  return sources;
}

// Spark may add a column in a write that outlasts a later one, whose schema then is the table's.
// A file that we rewrote by that schema would lose the column's values.
Status KeepLateColumns(const Context& context, Snapshot& snapshot, const Instant& source) {
  const std::vector<Instant> commits = snapshot.timeline.Commits();
  // Version 6 has only the times of files, by which no commit of a copied table ended before the
  // last began. Its old schemas must not bring dropped columns back.
  if (!snapshot.config.records_completion_times() && commits.size() > 2 &&
      commits[0].completion_time > source.time)
    return Status::OK();
  for (const Instant& late : commits) {
    if (late.time > source.time || late.completion_time <= source.completion_time ||
        !snapshot.timeline.IsCommitted(late.time))
      continue;
    const int version = snapshot.config.version;
    ARROW_ASSIGN_OR_RAISE(const CommitMetadata commit, ReadCommit(context, late, version));
    if (commit.schema.empty()) continue;
    ARROW_ASSIGN_OR_RAISE(TableSchema schema,
                          At(context.storage->Describe(InstantPath(late, version)),
                             TableSchema::FromAvro(commit.schema)));
    if (!schema.Extends(snapshot.schema)) {
      arrow::FieldVector fields = snapshot.schema.data->fields();
      for (const auto& field : schema.data->fields()) {
        if (snapshot.schema.data->GetFieldIndex(field->name()) < 0)
          fields.push_back(field->WithNullable(true));
      }
      ARROW_ASSIGN_OR_RAISE(schema, WidenSchema(snapshot.schema, arrow::Schema(fields)));
    }
    snapshot.schema = std::move(schema);
  }
  return Status::OK();
}

Status LoadGroupStates(const Context& context, Snapshot& snapshot) {
  const int version = snapshot.config.version;
  std::vector<Instant> replacing;
  for (const Instant& instant : snapshot.timeline.instants()) {
    if (instant.completed() && instant.action == "replacecommit") replacing.push_back(instant);
    if (!instant.is_pending_write()) continue;
    ARROW_ASSIGN_OR_RAISE(const RewritePlan plan, ReadRewritePlan(context, instant, version));
    for (const PlannedSlice& slice : plan.slices) {
      if (instant.action == "compaction") {
        snapshot.pending_compactions.emplace(slice.group, instant.time);
      } else {
        snapshot.being_clustered.insert(slice.group);
      }
    }
  }
  auto replaced = std::make_shared<Snapshot::Replaced>();
  snapshot.replaced = replaced;
  return ForEachCommit(
      context, replacing, version, [&](const Instant& instant, const CommitMetadata& commit) {
        for (const FileGroupId& group : commit.replaced) {
          std::string& time = replaced->try_emplace(group, instant.time).first->second;
          time = std::min(time, instant.time);
        }
      });
}

Status LoadFromTimeline(const Context& context, Snapshot& snapshot) {
  const Timeline listed = snapshot.timeline;
  for (const Instant& instant : listed.instants()) {
    if (instant.action != "restore" || instant.completed()) continue;
    ARROW_ASSIGN_OR_RAISE(const UndoPlan plan,
                          ReadUndoPlan(context, instant, snapshot.config.version));
    snapshot.timeline = snapshot.timeline.Undoing(plan.targets);
  }
  ARROW_RETURN_NOT_OK(CheckNoCommitLost(context, snapshot));
  ARROW_RETURN_NOT_OK(snapshot.LoadSchema(context));
  return LoadGroupStates(context, snapshot);
}

}  // namespace

Result<std::optional<Snapshot>> Snapshot::Load(const Context& context, bool is_locked) {
  constexpr int kMostAttempts = 10;
  for (int attempt = 1;; ++attempt) {
    ARROW_ASSIGN_OR_RAISE(std::optional<TableConfig> config, LoadConfig(context));
    if (!config) return std::nullopt;
    Snapshot snapshot{.config = std::move(*config)};
    ARROW_ASSIGN_OR_RAISE(snapshot.timeline, (is_locked ? Timeline::List : Timeline::Load)(
                                                 *context.storage, snapshot.config));
    const Status status = LoadFromTimeline(context, snapshot);
    if (status.ok()) return snapshot;
    // Archival may have taken a file since the listing.
    if (!Is(ErrorKind::kNotFound, status)) return status;
    if (attempt == kMostAttempts) return Corrupt(status.message());
  }
}

bool Snapshot::IsOutdated(const Context& context) const {
  const Result<Timeline> now = Timeline::List(*context.storage, config);
  return now.ok() &&
         (now->latest_time() > timeline.latest_time() || !now->HasSameCompleted(timeline));
}

Status Snapshot::LoadSchema(const Context& context) {
  std::string json = config.create_schema;
  const Instant* source = nullptr;
  for (const Instant* instant : SchemaSources(timeline)) {
    ARROW_ASSIGN_OR_RAISE(CommitMetadata commit, ReadCommit(context, *instant, config.version));
    ARROW_RETURN_NOT_OK(At(context.storage->Describe(""), CheckFilesAreHudis(commit)));
    if (commit.schema_on_read) {
      ARROW_RETURN_NOT_OK(CheckSchemaHistory(context));
      config.write_refusal = "it is a schema-on-read table (hoodie.schema.on.read.enable)";
    }
    if (sample_partition.empty() && !commit.stats.empty()) {
      sample_partition = commit.stats.back().group.partition;
      looks_bucketed = std::ranges::all_of(commit.stats, [](const WriteStat& stat) {
        return LooksLikeBucketFileId(stat.group.file_id);
      });
    }
    // A service may have been planned with an older schema than that of the last write.
    if (commit.schema.empty() || (commit.is_service && source != nullptr)) continue;
    json = std::move(commit.schema);
    source = instant;
    if (!commit.is_service) break;
  }
  if (json.empty()) return TableSchema::ForNewTable(arrow::Schema({}), config.name).Value(&schema);
  const std::string path = source == nullptr ? "" : InstantPath(*source, config.version);
  ARROW_ASSIGN_OR_RAISE(schema, At(context.storage->Describe(path), TableSchema::FromAvro(json)));
  if (source != nullptr) ARROW_RETURN_NOT_OK(KeepLateColumns(context, *this, *source));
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

Result<Snapshot> Snapshot::LoadExisting(const Context& context, bool is_locked) {
  ARROW_ASSIGN_OR_RAISE(std::optional<Snapshot> snapshot, Load(context, is_locked));
  if (!snapshot) return NoSuchTable(*context.storage);
  return std::move(*snapshot);
}

}  // namespace weir
