#include "query/input_tables.h"

#include <arrow/array/array_nested.h>
#include <arrow/array/array_primitive.h>
#include <arrow/record_batch.h>
#include <arrow/util/key_value_metadata.h>

#include "base/profile.h"
#include "engine/engine.h"
#include "input/types/shape_guess.h"
#include "metadata/commit.h"
#include "schema/column_names.h"
#include "schema/stored_types.h"
#include "write/intake/input_reading.h"

namespace weir::query {
namespace {

constexpr size_t kFirstInputColumn = hudi::kFirstOrderingColumn;

// Counts the rows that have each column, since the readers give nulls for those that a row lacks.
// Thread-safe.
class ColumnCensus {
 public:
  // Returns the rows without their marks of missing members.
  Result<std::shared_ptr<arrow::RecordBatch>> Count(const write::InputBatch& batch) {
    const arrow::RecordBatch& rows = *batch.rows;
    const int place = rows.schema()->GetFieldIndex(input::kMissingMembersColumn);
    const MutexLock lock(mutex_);
    rows_ += rows.num_rows();
    for (const std::string& name : rows.schema()->field_names()) {
      if (name == input::kMissingMembersColumn || schema::IsMetaColumn(name)) continue;
      if (!having_.contains(name)) names_.push_back(name);
      having_[name] += rows.num_rows();
    }
    if (place < 0) return batch.rows;
    const arrow::StructArray marks(rows.column_data(place));
    for (int i = 0; i < marks.num_fields(); ++i) {
      const std::string& path = marks.type()->field(i)->name();
      const int64_t lacking = arrow::BooleanArray(marks.field(i)->data()).true_count();
      if (schema::RootOfPath(path) == path) {
        having_[path] -= lacking;
      } else if (lacking > 0) {
        lack_fields_.insert(schema::RootOfPath(path));
      }
    }
    return rows.RemoveColumn(place);
  }

  void StartOver() {
    const MutexLock lock(mutex_);
    rows_ = 0;
    names_.clear();
    having_.clear();
    lack_fields_.clear();
  }

  // Those that some row has, in the order of the input. It adds the sparse ones to `sparse`.
  std::vector<std::string> Columns(std::set<std::string>& sparse) const {
    const MutexLock lock(mutex_);
    std::vector<std::string> given;
    for (const std::string& name : names_) {
      if (having_.at(name) == 0) continue;
      given.push_back(name);
      if (having_.at(name) < rows_ || lack_fields_.contains(name)) sparse.insert(name);
    }
    return given;
  }

 private:
  mutable Mutex mutex_;
  int64_t rows_ GUARDED_BY(mutex_) = 0;
  std::vector<std::string> names_ GUARDED_BY(mutex_);
  std::map<std::string, int64_t> having_ GUARDED_BY(mutex_);
  std::set<std::string> lack_fields_ GUARDED_BY(mutex_);
};

}  // namespace

InputTables::InputTables(std::map<std::string, Input> inputs, const Context& context,
                         TableOptions options)
    : inputs_(std::move(inputs)),
      job_(context, {.table = {.storage_options = std::move(options.storage_options)}},
           metadata::AsParticipant()) {}

// The rows are taken as an append to a new table without a key takes them.
Result<InputTables::Taken> InputTables::Take(const Input& input) const {
  ColumnCensus census;
  Mutex mutex;  // Guards `declared`.
  std::vector<std::string> declared;
  const auto table_for = [&](const arrow::Schema& first) -> Result<scan::Snapshot> {
    census.StartOver();
    arrow::FieldVector fields = first.fields();
    std::erase_if(fields, [](const auto& field) {
      return field->name() == input::kMissingMembersColumn || schema::IsMetaColumn(field->name());
    });
    ARROW_ASSIGN_OR_RAISE(fields, schema::StoredTypedFields(fields, 0));
    scan::Snapshot table;
    ARROW_ASSIGN_OR_RAISE(table.schema, schema::TableSchema::ForNewTable(
                                            arrow::Schema(fields, first.metadata()), "input"));
    return table;
  };
  const auto note_declared = [&](const arrow::Schema& columns) {
    const MutexLock lock(mutex);
    if (declared.empty()) declared = columns.field_names();
  };
  Taken taken;
  ARROW_ASSIGN_OR_RAISE(
      taken.rows,
      write::ReadAllInput(job_, *engine::Engine::SourceOf(input),
                          {.rules = {.operation = write::Operation::kAppend,
                                     .prepare = std::bind_front(&ColumnCensus::Count, &census)},
                           .known = model_ ? &*model_ : nullptr,
                           .table_for = table_for,
                           .note_declared = note_declared}));
  const arrow::FieldVector model = model_ ? model_->schema.data->fields() : arrow::FieldVector();
  const bool has_rows = taken.rows.columns != nullptr;
  taken.is_blank = !has_rows && declared.empty();
  // A column without values is NULL to SQL, which goes with any type.
  arrow::FieldVector fields = taken.is_blank ? model : arrow::FieldVector();
  for (const std::string& name : has_rows ? census.Columns(taken.sparse) : declared) {
    auto field = has_rows ? taken.rows.columns->GetFieldByName(name) : nullptr;
    if (field == nullptr) field = input::FieldLike(model, name);
    if (field == nullptr) field = arrow::field(schema::StoredName(name), arrow::null());
    if (!schema::IsMetaColumn(name)) fields.push_back(field);
  }
  // Rows need a column, and `*` leaves this one out.
  if (std::ranges::all_of(fields,
                          [](const auto& field) { return field->type()->id() == arrow::Type::NA; }))
    fields.push_back(arrow::field(schema::kRecordKeyColumn, arrow::utf8()));
  taken.columns = arrow::schema(
      std::move(fields),
      taken.is_blank ? arrow::key_value_metadata({sql::Catalog::kHasAnyColumn}, {""}) : nullptr);
  return taken;
}

std::string InputTables::FindBlank() const {
  const auto blank =
      std::ranges::find_if(taken_, [](const auto& each) { return each.second.is_blank; });
  return blank == taken_.end() ? "" : blank->first;
}

std::map<std::string, std::string> InputTables::SparseColumns() const {
  std::map<std::string, std::string> columns;
  for (const auto& [name, taken] : taken_) {
    for (const std::string& column : taken.sparse) columns.emplace(column, name);
  }
  return columns;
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
  const write::SortedInput& rows = taken_.at(scan.table).rows;
  const std::shared_ptr<arrow::Schema>& columns = taken_.at(scan.table).columns;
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
