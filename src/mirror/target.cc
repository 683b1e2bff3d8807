#include "mirror/target.h"

#include "mirror/rows/producers.h"
#include "publish/publish.h"
#include "schema/column_names.h"
#include "state/settings.h"

namespace weir::mirror {
namespace {

using Effect = ingest::OrderedRows::Effect;

// The source's name in a checkpoint. Those of folders are paths.
constexpr const char* kSourceName = "postgresql:";

IngestOptions OptionsOfSink(const Target::Setup& setup) {
  const WriteOptions& given = setup.options.write;
  IngestOptions options{.write = {.services = given.services, .publish = given.publish}};
  SyncTarget& sync = options.write.sync_to = {given.sync_to.catalog, given.sync_to.database};
  if (sync.catalog.empty() && sync.database.empty()) return options;
  const ListedTable& source = setup.source;
  const bool needs_schema = !sync.database.empty() && source.schema != "public";
  sync.name = schema::FoldedName(needs_schema ? source.full_name() : source.name);
  if (sync.database.empty()) sync.database = schema::FoldedName(source.schema);
  return options;
}

std::string DescribeKey(const std::vector<std::string>& key) {
  return key.empty() ? "no key" : Concat("the key (", Join(key, ", "), ")");
}

}  // namespace

Result<std::optional<TableMark>> MarkIn(const state::Checkpoint& checkpoint) {
  const auto own = checkpoint.sources.find(kSourceName);
  if (own == checkpoint.sources.end()) return std::nullopt;
  return TableMark::FromJson(own->second.position.mark);
}

Target::Target(engine::Engine table, const Setup& setup)
    : table_(std::move(table)), setup_(setup), sink_(table_, kSourceName, OptionsOfSink(setup)) {}

Result<std::unique_ptr<Target>> Target::Open(const Root& root, const Setup& setup,
                                             const Layout& layout) {
  ARROW_ASSIGN_OR_RAISE(engine::Engine table, root.OpenTable(setup.folder));
  const std::string path = table.context().storage->Describe("");
  ARROW_ASSIGN_OR_RAISE(const auto config, state::LoadConfig(table.context()));
  if (!config) ARROW_RETURN_NOT_OK(root.OpenTable(setup.folder, layout.key).Value(&table));
  auto target = std::make_unique<Target>(std::move(table), setup);
  ARROW_RETURN_NOT_OK(target->sink_.Open());
  const std::optional<scan::Snapshot>& stored = target->sink_.stored();
  if (!stored) return target;
  ARROW_ASSIGN_OR_RAISE(target->mark_, MarkIn(target->sink_.checkpoint()));
  if (!target->mark_ && stored->timeline.CountCommits() > 0)
    return InvalidInput(path, " is a table that no mirror has made; move it away");
  if (!std::ranges::is_permutation(stored->config.key, layout.key)) {
    return InvalidInput("it has ", DescribeKey(layout.key), " now, and a Hudi table keeps ",
                        DescribeKey(stored->config.key), " that it was made with; move or delete ",
                        path, ", and the mirror copies it anew");
  }
  if (target->mark_) target->columns_ = stored->schema.data;
  return target;
}

Status Target::CheckOptions() const {
  ARROW_ASSIGN_OR_RAISE(const txn::Job job, table_.StartJob());
  const WriteOptions& options = sink_.options().write;
  return publish::CheckFormats(job, options.publish) &
         table_.SyncsAfterWrite(job, options).status();
}

Status Target::Announce() const {
  const auto start = std::chrono::steady_clock::now();
  const WriteOptions& options = sink_.options().write;
  ARROW_ASSIGN_OR_RAISE(txn::Job job, table_.StartJob());
  ARROW_ASSIGN_OR_RAISE(const bool syncs, table_.SyncsAfterWrite(job, options));
  WriteResult result;
  table_.Announce(job, syncs, options).AddTo(result);
  if (result.service_error.ok()) return Status::OK();
  setup_.report({.table = setup_.source.full_name(),
                 .write = std::move(result),
                 .time = std::chrono::steady_clock::now() - start});
  return Status::OK();
}

Result<Upset> Target::WriteCopy(const Layout& layout, const TableMark& next, bool replaces_all,
                                std::vector<RowProducer> rows) {
  return Write(layout, next, replaces_all && mark_ ? Effect::kReplace : Effect::kAdd, Extras::kNone,
               /*is_copy=*/true, std::move(rows));
}

Result<Upset> Target::WriteChanges(const Layout& layout, const TableMark& next, ChangeLog log,
                                   Lsn from, CopyAmidChanges copy) {
  const bool truncates = log.last_truncate >= from;
  // An overwrite takes no key twice, so its changes are folded too.
  const bool folds = truncates || log.last_with_unchanged >= from;
  const Extras extras = layout.key.empty() ? Extras::kNone
                        : folds            ? Extras::kEvents
                                           : Extras::kDeletes;
  if (truncates && log.last_truncate >= copy.position) copy = {};
  const bool is_copy = copy.position != 0;
  return Write(layout, next, truncates ? Effect::kReplace : Effect::kChange, extras, is_copy,
               LoggedChanges(std::move(log), from, std::move(copy)));
}

Result<Upset> Target::Write(const Layout& layout, const TableMark& next, Effect effect,
                            Extras extras, bool is_copy, std::vector<RowProducer> rows) {
  const auto start = std::chrono::steady_clock::now();
  auto feed = std::make_shared<RowFeed>(layout, extras, is_copy ? "the copy" : "the changes",
                                        std::move(rows));
  const ingest::Source::Batch batch{
      .rows = ingest::DecodedRows{
          .open = [&] { return feed; },
          .are_events = extras == Extras::kEvents,
          .ordered = ingest::OrderedRows{effect, layout.columns,
                                         is_copy ? nullptr : setup_.has_time_to_rewrite}}};
  const auto position = [&](int64_t) { return state::SourcePosition{next.ToJson()}; };
  Result<ingest::TableSink::Receipt> receipt =
      sink_.Commit({.batch = batch, .may_grow = true, .position_after = position});
  if (!feed->upset().reason.empty()) return feed->upset();
  if (!receipt.ok() && mark_ && !sink_.stored()) return Upset{"its Hudi table is gone"};
  ARROW_RETURN_NOT_OK(receipt);
  if (receipt->outcome == ingest::TableSink::Outcome::kTooLittle)
    return Upset{"the log leaves out a large value that the table does not have"};
  if (receipt->outcome == ingest::TableSink::Outcome::kSuperseded)
    return Conflict("another writer has changed ", table_.context().storage->Describe(""));
  mark_ = next;
  columns_ = layout.columns;
  setup_.report({setup_.source.full_name(), is_copy, std::move(receipt->write),
                 std::chrono::steady_clock::now() - start});
  return Upset();
}

}  // namespace weir::mirror
