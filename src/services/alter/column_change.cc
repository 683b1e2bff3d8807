// A change of columns: one commit, which gives each file group its next base file unless
// top-level columns are only added.

#include "base/profile.h"
#include "base/text.h"
#include "scan/slice/log_files.h"
#include "scan/table_listing.h"
#include "scan/table_scan.h"
#include "services/alter/alter.h"
#include "services/alter/value_conversion.h"
#include "services/rewriting.h"
#include "state/column_mark.h"
#include "state/ingest_checkpoint.h"
#include "txn/refusals.h"
#include "write/handles/base_handles.h"
#include "write/intake/schema_change.h"

namespace weir::services {
namespace {

using EditKind = schema::ColumnEdit::Kind;

// The stored keys, folders and deletes have these columns' values, as text or in their types, and
// hoodie.properties has their names. It cannot change in the same step as a commit.
Status CheckKeepsRoles(const txn::Job& job, const scan::Snapshot& table,
                       const schema::ColumnEdit& edit) {
  if (edit.path == schema::kIsDeletedColumn || edit.new_name == schema::kIsDeletedColumn) {
    if (edit.kind == EditKind::kAdd && edit.type->id() == arrow::Type::BOOL) return Status::OK();
    return InvalidInput("Hudi deletes the rows in which the boolean ", schema::kIsDeletedColumn,
                        " is true, so it cannot ", edit.Describe());
  }
  if (edit.kind == EditKind::kAdd) return Status::OK();
  const auto is_edited = [&](const std::string& path) { return schema::IsWithin(path, edit.path); };
  const bool keeps_text =
      edit.kind == EditKind::kRetype && edit.type->id() == arrow::Type::INT64 &&
      schema::TypesByPath(*table.schema.data).at(edit.path)->id() == arrow::Type::INT32;
  const hudi::TableConfig& config = table.config;
  for (const auto& [role, paths] : {std::pair("key", &config.key),
                                    {"partition", &config.partition},
                                    {"ordering", &config.ordering}}) {
    const auto used = std::ranges::find_if(*paths, is_edited);
    if (used == paths->end() || (keeps_text && paths != &config.ordering)) continue;
    return InvalidInput("it cannot ", edit.Describe(), ", since ", *used, " is one of the table's ",
                        role, " columns; copy the rows to a new table");
  }
  if (edit.kind != EditKind::kRetype &&
      std::ranges::any_of(
          schema::ResolvePaths(*table.schema.data, job.options().services.cluster_sort),
          is_edited)) {
    return InvalidInput("it cannot ", edit.Describe(), ", since the table is clustered by that; ",
                        "first change hoodie.clustering.plan.strategy.sort.columns with ",
                        CallTo("config"));
  }
  return Status::OK();
}

// An ingest's ledgers are not rewritten, and these two have columns by name.
Status CheckNoLedgerHasColumns(const Context& context, const scan::Snapshot& table) {
  ARROW_ASSIGN_OR_RAISE(const state::Checkpoint checkpoint,
                        state::Checkpoint::Load(context, table.config, table.timeline));
  if (checkpoint.has_holes) {
    return Unsupported("its ingest remembers, by their names, the columns that Debezium has left ",
                       "out of updates, so columns can only be added; ingest into a new table");
  }
  if (checkpoint.deleted_row.empty()) return Status::OK();
  return Unsupported("its ingest has stopped at a delete, and keeps that row in case it comes ",
                     "back under another key; try again once it has applied a later event");
}

// A compaction that was planned before would write a base file of the old columns.
Status CheckNoCompactionPending(txn::Job& job, const scan::Snapshot& table) {
  if (table.pending_compactions.empty()) return Status::OK();
  const std::string& compaction = table.pending_compactions.begin()->second;
  ARROW_ASSIGN_OR_RAISE(const txn::Heartbeats heartbeats, txn::Heartbeats::Load(job));
  if (!heartbeats.IsAlive(compaction)) job.GiveUpWaiting();
  return Conflict("the compaction ", compaction, " is unfinished; wait for it, or finish it with ",
                  CallTo("compact"));
}

// Spark may commit rows of the old columns in new file groups, and see no conflict. It cannot start
// or commit while this is called under the lock.
Status CheckNoOtherWritePending(const txn::Job& job, const hudi::TableConfig& config,
                                const std::string& own) {
  if (!config.is_beside_spark) return Status::OK();
  ARROW_ASSIGN_OR_RAISE(const hudi::Timeline now, hudi::Timeline::List(job.storage(), config));
  for (const hudi::Instant& other : now.instants()) {
    if (!other.is_pending_write() || other.time == own) continue;
    return Conflict("the unfinished ", other.action, " ", other.time, " has the old columns");
  }
  return Status::OK();
}

// Spark can drop a column and leave its values in the files, where a new one of that name would
// find them.
Result<bool> HasOldValues(const Context& context, const scan::Snapshot& table,
                          const schema::EditedSchema& edited) {
  if (table.config.has_only_weir()) return false;
  std::atomic<bool> found = false;
  const auto look_in = [&](const arrow::Schema& columns) {
    const auto paths = schema::TypesByPath(columns);
    for (const schema::ColumnEdit& edit : edited.edits) {
      if (paths.contains(edit.path)) found = true;
    }
  };
  ARROW_ASSIGN_OR_RAISE(const auto slices, scan::ListTable(context, table));
  ARROW_RETURN_NOT_OK(context.executor->ParallelFor(slices.size(), [&](size_t i) {
    if (const std::optional<scan::DataFile>& base = slices[i].base) {
      ARROW_ASSIGN_OR_RAISE(const auto file, scan::BaseFile::Open(context, slices[i], *base));
      look_in(*file.parquet().schema());
    }
    ARROW_ASSIGN_OR_RAISE(const auto blocks, scan::LiveBlocks(context, table, slices[i]));
    for (const scan::LocatedBlock& located : blocks) {
      if (located.block.type == hudi::LogBlockType::kDelete) continue;
      ARROW_ASSIGN_OR_RAISE(const auto log, located.Open(context));
      ARROW_ASSIGN_OR_RAISE(const std::string text, hudi::ReadSchemaText(*log, located.block));
      ARROW_ASSIGN_OR_RAISE(const auto of_block, schema::TableSchema::FromAvro(text));
      look_in(*of_block.data);
    }
    return Status::OK();
  }));
  return found.load();
}

// Reads the columns whose new types may not hold their values.
Status CheckValuesFit(const Context& context, const scan::Snapshot& table,
                      const schema::EditedSchema& edited,
                      std::span<const hudi::ColumnSource> all_sources) {
  std::set<std::string> retyped;
  const auto types = schema::TypesByPath(*table.schema.data);
  for (const schema::ColumnEdit& edit : edited.edits) {
    if (edit.kind == EditKind::kRetype && !AlwaysFits(*types.at(edit.path), *edit.type))
      retyped.insert(schema::RootOfPath(edit.path));
  }
  if (retyped.empty()) return Status::OK();
  ReadOptions options;
  std::vector<const hudi::ColumnSource*> sources;
  for (const hudi::ColumnSource& source : all_sources) {
    if (source.field == nullptr || !retyped.contains(source.field->name())) continue;
    sources.push_back(&source);
    options.columns.push_back(source.field->name());
  }
  BeginStage(JobStage::kRead);
  ARROW_ASSIGN_OR_RAISE(const scan::ScanPlan plan, scan::PlanScan(context, table, options));
  return scan::ForEachChunkOfScan(context, plan, [&](const Chunk& chunk) {
    for (size_t i = 0; i < sources.size(); ++i) ARROW_RETURN_NOT_OK(sources[i]->convert(chunk[i]));
    return Status::OK();
  });
}

void DescribeEdits(const scan::Snapshot& table, const schema::EditedSchema& edited,
                   AlterResult& result) {
  const auto types = schema::TypesByPath(*table.schema.data);
  for (const schema::ColumnEdit& edit : edited.edits) {
    result.changes.push_back(edit.Describe());
    if (edit.kind == EditKind::kDrop) {
      result.losses.push_back(Concat("the values of ", edit.path));
    } else if (edit.kind == EditKind::kRetype && types.at(edit.path)->id() == arrow::Type::STRING &&
               edit.type->id() != arrow::Type::BINARY) {
      result.losses.push_back(
          Concat("how the values of ", edit.path, " are spelt, such as any zeros in front"));
    }
  }
}

}  // namespace

Result<schema::EditedSchema> PlanColumnChange(const txn::Job& job, const scan::Snapshot& table,
                                              const std::vector<schema::ColumnEdit>& edits) {
  if (txn::IsView(table.config)) {
    return InvalidInput(job.storage().Describe(""), " is a view, whose columns are those of its ",
                        "query; drop it, and create it again");
  }
  if (table.schema.data->num_fields() == 0)
    return InvalidInput("the table has no columns yet; its first write gives it those");
  schema::TableSchema noted = table.schema;
  if (table.config.created_by_weir) {
    ARROW_ASSIGN_OR_RAISE(noted, noted.WithGuessedPathsOf(*schema::WithGuessedPaths(
                                     *noted.data, write::GuessedPathsIn(table))));
  }
  ARROW_ASSIGN_OR_RAISE(schema::EditedSchema edited, schema::EditSchema(noted, edits));
  for (const schema::ColumnEdit& edit : edited.edits)
    ARROW_RETURN_NOT_OK(CheckKeepsRoles(job, table, edit));
  if (edited.touched.empty()) {
    ARROW_ASSIGN_OR_RAISE(const bool must_erase, edited.edits.empty()
                                                     ? false
                                                     : HasOldValues(job.context(), table, edited));
    if (!must_erase) return edited;
    for (const schema::ColumnEdit& edit : edited.edits) edited.touched.insert(edit.path);
  }
  ARROW_RETURN_NOT_OK(CheckNoLedgerHasColumns(job.context(), table));
  ARROW_ASSIGN_OR_RAISE(edited.schema,
                        edited.schema.WithColumnsMark(job.context().random->NextUuid()));
  return edited;
}

// hudi-rs cannot read a file in which a struct lacks a field.
bool NeedsRewrite(const schema::EditedSchema& edited) {
  return !edited.touched.empty() || std::ranges::any_of(edited.edits, [](const auto& edit) {
    return schema::RootOfPath(edit.path) != edit.path;
  });
}

Status ChangeColumns(txn::Job& job, const scan::Snapshot& table, const schema::EditedSchema& edited,
                     bool dry_run, AlterResult& result) {
  const Context& context = job.context();
  ARROW_ASSIGN_OR_RAISE(const std::vector<hudi::ColumnSource> sources,
                        SourcesOfColumns(*table.schema.data, edited, context.pool()));
  DescribeEdits(table, edited, result);
  txn::Footprint footprint{.schema = table.schema.data_avro, .changes_schema = true};
  footprint.check_commit = write::CheckRivalKeepsColumns;
  hudi::CommitMetadata commit{.operation = state::kAlterOperation,
                              .schema = edited.schema.data_avro};
  std::vector<scan::FileSlice> slices;
  const bool rewrites = NeedsRewrite(edited);
  if (rewrites) {
    ARROW_RETURN_NOT_OK(CheckNoCompactionPending(job, table));
    ARROW_ASSIGN_OR_RAISE(slices, scan::ListTable(context, table));
    ARROW_RETURN_NOT_OK(CheckOneCommitHolds(context, slices));
    for (const scan::FileSlice& slice : slices) {
      footprint.groups.insert(slice.group);
      result.bytes_rewritten += slice.bytes();
    }
    footprint.claims = [](const hudi::FileGroupId&) { return true; };
    result.file_groups = std::ssize(slices);
  }
  if (!edited.touched.empty()) {
    commit.state[state::kColumnsState] =
        state::ColumnMark{edited.touched, Join(result.changes, ", ")}.ToString();
  }
  if (dry_run) return CheckValuesFit(context, table, edited, sources);

  ARROW_RETURN_NOT_OK(CheckNoFileIsMissing(context, table, slices));
  ARROW_ASSIGN_OR_RAISE(const scan::Projection old_columns,
                        scan::Projection::Make(table, write::PayloadNamesOf(sources)));
  scan::Snapshot after = table;
  after.schema = edited.schema;
  txn::Transaction transaction(job, after, std::move(footprint));
  ARROW_RETURN_NOT_OK(transaction.Begin(hudi::WriteAction(table.config)));
  const auto reshape = [&](write::TaskScope& scope, const scan::Projection&) {
    return write::ReshapeSlice(scope, slices[scope.number], old_columns, sources);
  };
  ARROW_ASSIGN_OR_RAISE(commit.stats, RunRewrites(job, after, transaction, slices.size(), reshape));
  for (const hudi::WriteStat& stat : commit.stats) result.bytes_written += stat.bytes;
  ARROW_RETURN_NOT_OK(Guarded([&] {
    return transaction.Commit(std::move(commit), [&](const hudi::CommitMetadata&) {
      if (rewrites) OrThrow(CheckNoOtherWritePending(job, table.config, transaction.instant()));
    });
  }));
  result.instant = transaction.instant();
  return Status::OK();
}

}  // namespace weir::services
