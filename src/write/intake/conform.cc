#include "write/intake/conform.h"

#include <arrow/array/array_base.h>
#include <arrow/array/util.h>
#include <arrow/record_batch.h>
#include <arrow/scalar.h>

#include "base/text.h"
#include "input/names.h"
#include "schema/type_conversion.h"

namespace weir::write {
namespace {

// On failure, finds the first bad row by halving: the checks work on whole columns.
Result<ColumnPtr> ConvertOrBlame(const std::shared_ptr<arrow::Array>& column,
                                 const arrow::Field& field, arrow::MemoryPool* pool) {
  const auto convert = [&](int64_t begin, int64_t end) {
    return schema::ConvertInput(column->data()->Slice(begin, end - begin), field, pool);
  };
  Result<ColumnPtr> converted = schema::ConvertInput(column->data(), field, pool);
  if (converted.ok() || converted.status().IsOutOfMemory()) return converted;
  if (const Status of_type = convert(0, 0).status(); !of_type.ok()) {
    return InvalidInput("column ", field.name(), ": ", of_type.message(), "; convert it first");
  }
  int64_t row = 0;
  for (int64_t end = column->length(); end - row > 1;) {
    const int64_t middle = row + ((end - row) / 2);
    (convert(row, middle).ok() ? row : end) = middle;
  }
  const Status of_row = convert(row, row + 1).status() & converted.status();
  ARROW_ASSIGN_OR_RAISE(const auto value, column->GetScalar(row));
  return RowError(row,
                  Concat("column ", field.name(), " is ", *field.type(), " and cannot take ",
                         Quoted(value->ToString()), " (", of_row.message(), "); correct the value",
                         arrow::is_decimal(field.type()->id())
                             ? ", or overwrite the whole table with a wider decimal"
                             : ""));
}

Status CheckNames(const arrow::Schema& input, const input::InputExpectation& expected) {
  for (const std::string& name : input.field_names()) {
    if (expected.columns->GetFieldIndex(name) >= 0 && input.GetFieldIndex(name) < 0) {
      return InvalidInput("column ", name, " occurs twice; drop one");
    }
  }
  return Status::OK();
}

Status CheckAreThere(const arrow::Schema& input, std::string_view role,
                     const std::vector<std::string>& paths) {
  for (const std::string& path : paths) {
    if (schema::TypeAtPath(input, path) == nullptr) return input::NoSuchColumn(role, path, input);
  }
  return Status::OK();
}

void NoteAbsentFields(const arrow::DataType& input, const arrow::DataType& table,
                      const std::string& path, const input::InputExpectation& expected) {
  if (input.id() != arrow::Type::STRUCT || table.id() != arrow::Type::STRUCT) return;
  for (const auto& field : table.fields()) {
    const auto given = static_cast<const arrow::StructType&>(input).GetFieldByName(field->name());
    const std::string inner = path + "." + field->name();
    given == nullptr ? expected.note_absent(inner)
                     : NoteAbsentFields(*given->type(), *field->type(), inner, expected);
  }
}

using BatchPtr = std::shared_ptr<arrow::RecordBatch>;

Result<BatchPtr> ConformDelete(const arrow::RecordBatch& input,
                               const input::InputExpectation& expected, arrow::MemoryPool* pool) {
  arrow::FieldVector fields;
  arrow::ArrayDataVector columns;
  for (const std::string& path : expected.delete_paths) {
    ARROW_ASSIGN_OR_RAISE(const ColumnPtr column, schema::ColumnAtPath(input, path, pool));
    if (column == nullptr) continue;
    fields.push_back(arrow::field(path, schema::TypeAtPath(*expected.columns, path)));
    ARROW_ASSIGN_OR_RAISE(columns.emplace_back(),
                          ConvertOrBlame(arrow::MakeArray(column), *fields.back(), pool));
  }
  return arrow::RecordBatch::Make(arrow::schema(std::move(fields)), input.num_rows(),
                                  std::move(columns));
}

Result<BatchPtr> ConformRows(const arrow::RecordBatch& input,
                             const input::InputExpectation& expected, bool is_partial,
                             arrow::MemoryPool* pool) {
  arrow::ArrayDataVector columns;
  for (const auto& field : expected.columns->fields()) {
    const bool is_flag = field->name() == schema::kIsDeletedColumn;
    if (is_flag && field->type()->id() != arrow::Type::BOOL) {
      return InvalidInput("column ", schema::kIsDeletedColumn, " must be boolean, not ",
                          *field->type());
    }
    std::shared_ptr<arrow::Array> column = input.GetColumnByName(field->name());
    if (column == nullptr && is_flag) {
      const auto unset = field->nullable() ? arrow::BooleanScalar() : arrow::BooleanScalar(false);
      ARROW_ASSIGN_OR_RAISE(column, arrow::MakeArrayFromScalar(unset, input.num_rows(), pool));
    }
    const bool is_left_out = is_partial && !field->nullable() && column != nullptr &&
                             column->null_count() == column->length();
    if (column == nullptr || is_left_out) {
      if (!field->nullable() && !is_partial) {
        return InvalidInput("the table's column ", field->name(),
                            " is missing, and cannot be null; add it");
      }
      expected.note_absent(field->name());
      ARROW_ASSIGN_OR_RAISE(column, arrow::MakeArrayOfNull(field->type(), input.num_rows(), pool));
      columns.push_back(column->data());
      continue;
    }
    NoteAbsentFields(*column->type(), *field->type(), field->name(), expected);
    ARROW_ASSIGN_OR_RAISE(columns.emplace_back(), ConvertOrBlame(column, *field, pool));
  }
  return arrow::RecordBatch::Make(expected.columns, input.num_rows(), std::move(columns));
}

}  // namespace

input::InputExpectation ExpectInput(const hudi::TableConfig& config, const arrow::Schema& columns,
                                    Operation operation) {
  input::InputExpectation expected{
      .identity_paths = config.key, .key_paths = config.key, .ordering_paths = config.ordering};
  if (operation != Operation::kDelete || !config.global_key) {
    std::ranges::copy(config.partition, std::back_inserter(expected.identity_paths));
  }
  arrow::FieldVector fields = columns.fields();
  if (operation == Operation::kDelete) {
    std::set<std::string> paths(expected.identity_paths.begin(), expected.identity_paths.end());
    paths.insert(config.ordering.begin(), config.ordering.end());
    expected.delete_paths.assign(paths.begin(), paths.end());
    std::erase_if(fields, [&](const auto& field) {
      return std::ranges::find(paths, field->name(), schema::RootOfPath) == paths.end();
    });
  } else if (columns.GetFieldIndex(schema::kIsDeletedColumn) < 0) {
    fields.push_back(arrow::field(schema::kIsDeletedColumn, arrow::boolean()));
  }
  expected.columns = arrow::schema(std::move(fields));
  return expected;
}

Result<BatchPtr> Conform(const arrow::RecordBatch& input, const hudi::TableConfig& config,
                         const input::InputExpectation& expected, bool is_partial,
                         arrow::MemoryPool* pool) {
  ARROW_RETURN_NOT_OK(CheckNames(*input.schema(), expected));
  ARROW_RETURN_NOT_OK(CheckAreThere(*input.schema(), "key", config.key));
  if (expected.ignores_other_columns()) return ConformDelete(input, expected, pool);
  ARROW_RETURN_NOT_OK(CheckAreThere(*input.schema(), "partition", config.partition));
  return ConformRows(input, expected, is_partial, pool);
}

}  // namespace weir::write
