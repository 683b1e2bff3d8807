#include "query/sources.h"

#include <arrow/record_batch.h>

#include "base/text.h"
#include "hudi/archive/archive.h"
#include "hudi/timeline/instant_time.h"
#include "scan/changes/change_feed.h"
#include "scan/changes/changed_columns.h"
#include "scan/table_scan.h"

namespace weir::query {
namespace {

ColumnPtr WeightsFor(const Chunk& chunk, bool has_kinds, arrow::MemoryPool* pool) {
  ColumnPtr column = UnitWeights(RowCount(chunk), pool);
  auto* weights = column->GetMutableValues<int64_t>(1);
  const Strings kinds = has_kinds ? Strings(*chunk[0]) : Strings();
  for (int64_t row = 0; has_kinds && row < RowCount(chunk); ++row) {
    if (scan::RemovesRow(kinds[row])) weights[row] = -1;
  }
  return column;
}

}  // namespace

Result<TableSource> TableSource::Load(const engine::Engine& table, bool needs_position) {
  TableSource source(table);
  source.context_ = table.context().WithWorkspace();
  ARROW_ASSIGN_OR_RAISE(std::optional<scan::Snapshot> snapshot,
                        scan::Snapshot::Load(source.context_));
  if (!snapshot) return hudi::NoSuchTable(*source.context_.storage);
  ARROW_RETURN_NOT_OK(scan::CheckMergeable(source.context_, snapshot->config));
  if (snapshot->schema.data->num_fields() == 0)
    return InvalidInput("it has no columns yet; use it after its first commit");
  std::vector<hudi::Instant> commits = snapshot->timeline.Commits();
  source.position_.since = scan::NextSince(source.context_, *snapshot);
  source.snapshot_ = std::move(*snapshot);
  if (needs_position && source.position_.since.empty()) {
    ARROW_ASSIGN_OR_RAISE(scan::TimeRange all,
                          scan::TimeRange::Load(source.context_, source.snapshot_, {},
                                                /*always_with_commits=*/false));
    commits.clear();
    if (all.count > 0) commits = {all.writes().back().instant};
    source.position_.since = all.next_since;
    source.snapshot_ = std::move(all.end);
  }
  if (!commits.empty())
    source.position_ = {source.position_.since, commits.back().time,
                        commits.back().completion_time};
  return source;
}

TableSource TableSource::Of(const engine::Engine& table, scan::Snapshot snapshot) {
  TableSource source(table);
  source.context_ = table.context().WithWorkspace();
  source.snapshot_ = std::move(snapshot);
  return source;
}

Status TableSource::CheckHad(const Position& position) const {
  const hudi::Instant* write = snapshot_.timeline.FindWrite(position.instant);
  bool has_it = position.instant.empty() ||
                (write != nullptr && write->completion_time == position.completion_time);
  if (!has_it && write == nullptr) {
    ARROW_RETURN_NOT_OK(hudi::ScanArchive(
        context_, snapshot_.config, position.instant,
        [&](const hudi::Instant& archived) -> hudi::RecordVisitor {
          has_it |= archived.time == position.instant && archived.completion_time <= position.since;
          return nullptr;
        }));
  }
  if (has_it) return Status::OK();
  return MakeError(
      ErrorKind::kHistoryGone,
      Concat("it has been restored or replaced, and no longer has the commit ", position.instant));
}

Status TableSource::StartFrom(const Position& from) {
  gives_changes_ = true;
  if (from.instant == position_.instant && from.completion_time == position_.completion_time) {
    position_ = from;
    return Status::OK();
  }
  ARROW_RETURN_NOT_OK(CheckHad(from));
  return scan::TimeRange::Load(context_, snapshot_, {.since = from.since, .until = position_.since},
                               /*always_with_commits=*/true)
      .Value(&range_);
}

double TableSource::SecondsBehind() const {
  if (!range_ || range_->count == 0) return 0;
  const std::optional<TimePoint> first = hudi::TimeOfInstant(
      range_->writes().front().instant.completion_time, snapshot_.timeline.zone());
  return first ? SecondsBetween(*first, context_.clock->Now()) : 0;
}

// A read has at least one column.
std::string TableSource::CheapestColumn(const sql::Plan& scan) const {
  if (!scan.filter.names().empty()) return scan.filter.names().begin()->second;
  arrow::FieldVector fields = snapshot_.schema.data->fields();
  std::erase_if(fields, [&](const auto& field) {
    return range_ && !scan::CheckColumnsUnchanged(*range_, {field->name()}, false).ok();
  });
  if (fields.empty()) return snapshot_.schema.data->field(0)->name();
  const auto fixed = std::ranges::find_if(
      fields, [](const auto& field) { return arrow::is_fixed_width(*field->type()); });
  return (fixed != fields.end() ? *fixed : fields[0])->name();
}

Status TableSource::CheckChanges(const sql::Plan& scan) const {
  return range_ ? scan::ReadNetChanges(context_, *range_, OptionsOf(scan), scan.filter).status()
                : Status::OK();
}

ReadOptions TableSource::OptionsOf(const sql::Plan& scan) const {
  ReadOptions options;
  for (const auto& [id, name] : scan.column_names) options.columns.push_back(name);
  if (options.columns.empty()) options.columns = {CheapestColumn(scan)};
  return options;
}

Result<scan::ReadTasks> TableSource::TasksOf(const sql::Plan& scan, const Context& context) const {
  ARROW_ASSIGN_OR_RAISE(scan::ScanPlan plan,
                        scan::PlanScan(context, snapshot_, OptionsOf(scan), scan.filter));
  return scan::TasksOfScan(context, std::move(plan), {});
}

Delta TableSource::DeltaOf(const sql::Plan& scan, const Chunk& chunk) const {
  Delta delta{.weights = WeightsFor(chunk, gives_changes_, context_.pool())};
  for (int i = gives_changes_ ? 1 : 0; const auto& [id, name] : scan.column_names)
    delta.columns[id] = chunk[i++];
  return delta;
}

int64_t TableSource::Scan(const sql::Plan& scan, const Sink& sink) const {
  if (gives_changes_ && !range_) return 0;
  const Context own = table_.ForReading();
  const auto reader =
      range_ ? OrThrow(scan::ReadNetChanges(own, *range_, OptionsOf(scan), scan.filter))
             : scan::ReadInParallel(own, OrThrow(TasksOf(scan, own)));
  int64_t rows = 0;
  while (const auto batch = OrThrow(reader->Next())) {
    if (batch->num_rows() == 0) continue;
    rows += batch->num_rows();
    sink(DeltaOf(scan, batch->column_data()));
  }
  return rows;
}

Result<sql::Catalog::Find> FindAmong(const std::vector<std::string>& names) {
  std::set<std::string> seen;
  for (const std::string& name : names) {
    if (!seen.insert(ToLower(name)).second)
      return InvalidInput("two tables are named ", Quoted(name), ", if case is ignored");
  }
  return sql::Catalog::Among(names);
}

sql::Catalog Sources::CatalogOf(const sql::Catalog::Find& find, const Open& open,
                                bool needs_positions) {
  const auto columns_of =
      [=, this](const std::string& name) -> Result<std::shared_ptr<arrow::Schema>> {
    if (inputs_ != nullptr && inputs_->IsTaken(name)) return inputs_->ColumnsOf(name);
    if (!used_.contains(name)) {
      Result<TableSource> source = open(name).Map(
          [&](const engine::Engine& table) { return TableSource::Load(table, needs_positions); });
      if (Is(ErrorKind::kNotFound, source.status()) && inputs_ != nullptr && inputs_->Has(name))
        return At("input " + name, inputs_->ColumnsOf(name));
      ARROW_RETURN_NOT_OK(At("table " + name, source.status()));
      used_.emplace(name, std::move(*source));
    }
    const schema::TableSchema& schema = used_.at(name).snapshot().schema;
    // A view has no meta columns, since services change some of them without a change in the feed.
    arrow::FieldVector fields = schema.data->fields();
    for (const auto& meta : schema::kMetaColumns) {
      if (!needs_positions) fields.push_back(schema.stored->GetFieldByName(meta));
    }
    return arrow::schema(std::move(fields));
  };
  return {find, columns_of};
}

Result<sql::QueryPlan> Sources::Plan(const std::string& sql, const sql::Catalog::Find& find,
                                     const Open& open, bool needs_positions,
                                     arrow::MemoryPool* pool) {
  return sql::PlanQuery(sql, CatalogOf(find, open, needs_positions), pool);
}

Circuit::Scanner Sources::scanner() {
  return [this](const sql::Plan& scan, const Sink& sink) {
    if (!used_.contains(scan.table)) return inputs_->Scan(scan, sink);
    rows_read_ += used_.at(scan.table).Scan(scan, sink);
  };
}

}  // namespace weir::query
