#include "query/input_tables.h"

#include <arrow/record_batch.h>
#include <arrow/util/key_value_metadata.h>

#include "base/profile.h"
#include "engine/engine.h"
#include "metadata/commit.h"
#include "schema/stored_types.h"
#include "write/intake/input_reading.h"

namespace weir::query {
namespace {

constexpr size_t kFirstInputColumn = hudi::kFirstOrderingColumn;

Result<std::shared_ptr<arrow::RecordBatch>> WithoutMarks(const write::InputBatch& batch) {
  const int marks = batch.rows->schema()->GetFieldIndex(input::kMissingMembersColumn);
  return marks < 0 ? batch.rows : batch.rows->RemoveColumn(marks);
}

}  // namespace

InputTables::InputTables(std::map<std::string, Input> inputs, const Context& context,
                         TableOptions options)
    : inputs_(std::move(inputs)),
      job_(context, {.table = {.storage_options = std::move(options.storage_options)}},
           metadata::AsParticipant()) {}

// The rows are taken as an append to a new table without a key takes them.
Result<InputTables::Taken> InputTables::Take(const Input& input) const {
  std::vector<std::string> names;
  const auto table_for = [&](const arrow::Schema& first) -> Result<scan::Snapshot> {
    arrow::FieldVector fields = first.fields();
    std::erase_if(fields, [](const auto& field) {
      return field->name() == input::kMissingMembersColumn || schema::IsMetaColumn(field->name());
    });
    names = arrow::Schema(fields).field_names();
    ARROW_ASSIGN_OR_RAISE(fields, schema::StoredTypedFields(fields, 0));
    scan::Snapshot table;
    ARROW_ASSIGN_OR_RAISE(table.schema, schema::TableSchema::ForNewTable(
                                            arrow::Schema(fields, first.metadata()), "input"));
    return table;
  };
  Taken taken;
  ARROW_ASSIGN_OR_RAISE(
      taken.rows, write::ReadAllInput(
                      job_, *engine::Engine::SourceOf(input),
                      {.rules = {.operation = write::Operation::kAppend, .prepare = WithoutMarks},
                       .known = model_ ? &*model_ : nullptr,
                       .needs_identity = false,
                       .table_for = table_for}));
  const auto model = model_ ? model_->schema.data : arrow::schema(arrow::FieldVector());
  if (taken.rows.columns == nullptr) {
    taken.columns =
        model->WithMetadata(arrow::key_value_metadata({sql::Catalog::kHasAnyColumn}, {""}));
    return taken;
  }
  for (const std::string& name : taken.rows.columns->field_names()) names.push_back(name);
  std::ranges::copy_if(taken.rows.untyped, std::back_inserter(names),
                       [](const std::string& path) { return schema::RootOfPath(path) == path; });
  arrow::FieldVector fields;
  for (std::set<std::string> seen; const std::string& name : names) {
    if (!seen.insert(name).second) continue;
    auto field = taken.rows.columns->GetFieldByName(name);
    if (field == nullptr) field = model->GetFieldByName(name);
    fields.push_back(field != nullptr ? field : arrow::field(name, arrow::utf8()));
  }
  taken.columns = arrow::schema(std::move(fields));
  return taken;
}

Result<std::shared_ptr<arrow::Schema>> InputTables::ColumnsOf(const std::string& name) {
  if (!taken_.contains(name)) {
    ARROW_ASSIGN_OR_RAISE(Taken taken,
                          InStage(JobStage::kInput, [&] { return Take(inputs_.at(name)); }));
    taken_.emplace(name, std::move(taken));
  }
  return taken_.at(name).columns;
}

void InputTables::Scan(const sql::Plan& scan, const Sink& sink) const {
  const auto& [rows, columns] = taken_.at(scan.table);
  if (rows.rows == 0) return;
  const Context& context = job_.context();
  OrThrow(ForEachChunk(*rows.spine->ScanAll(0, context.sizes().chunk), [&](const Chunk& versions) {
    Chunk all = {versions[hudi::kOpColumn]};
    for (const auto& field : columns->fields()) {
      const int index = rows.columns->GetFieldIndex(field->name());
      if (index >= 0) all.push_back(versions[kFirstInputColumn + index]);
      if (index < 0) ARROW_RETURN_NOT_OK(AppendNullColumns({field}, all, context.pool()));
    }
    all.erase(all.begin());
    Picks passing(context.pool());
    if (scan.filter.condition() == nullptr) {
      passing.Add(0, 0, RowCount(all));
    } else {
      ARROW_ASSIGN_OR_RAISE(
          passing, scan.filter.Select(*columns, all, context.sizes().chunk, context.pool()));
    }
    if (passing.rows() == 0) return Status::OK();
    Delta delta{.weights = UnitWeights(passing.rows(), context.pool())};
    for (const auto& [id, name] : scan.column_names)
      delta.columns[id] = sql::PickRows(all[columns->GetFieldIndex(name)], passing, context.pool());
    sink(delta);
    return Status::OK();
  }));
}

}  // namespace weir::query
