#include "write/conform.h"

#include <arrow/array/array_base.h>
#include <arrow/array/util.h>
#include <arrow/record_batch.h>
#include <arrow/scalar.h>

#include "base/text.h"
#include "format/type_conversion.h"

namespace weir {
namespace {

bool IsRootOfAny(const std::vector<std::string>& paths, const std::string& column) {
  return std::ranges::any_of(paths, [&](const auto& path) { return RootOfPath(path) == column; });
}

// On failure, finds the first bad row by halving: the checks work on whole columns.
Result<ColumnPtr> ConvertOrBlame(const std::shared_ptr<arrow::Array>& column,
                                 const arrow::Field& field, arrow::MemoryPool* pool) {
  const auto convert = [&](int64_t begin, int64_t end) {
    return ConvertInput(column->data()->Slice(begin, end - begin), field, pool);
  };
  Result<ColumnPtr> converted = ConvertInput(column->data(), field, pool);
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
  return RowError(
      row, Concat("column ", field.name(), " is ", *field.type(), " and cannot take ",
                  Quoted(value->ToString()), " (", of_row.message(), "); correct the value"));
}

Status CheckNames(const arrow::Schema& input, const InputExpectation& expected) {
  for (const std::string& name : input.field_names()) {
    if (expected.columns->GetFieldIndex(name) >= 0) {
      if (input.GetFieldIndex(name) >= 0) continue;
      return InvalidInput("column ", name, " occurs twice; drop one");
    }
    if (!expected.ignore_other_columns && !IsMetaColumn(name)) {
      return InvalidInput("column ", Quoted(name), " is not in the table; drop or rename it. ",
                          "The table takes ", Join(expected.columns->field_names(), ", "));
    }
  }
  return Status::OK();
}

Status CheckKeyIsThere(const arrow::Schema& input, const TableConfig& config) {
  for (const std::string& path : config.key) {
    if (!input.GetAllFieldIndices(RootOfPath(path)).empty()) continue;
    return InvalidInput("there is no key column ", Quoted(path), "; the columns are ",
                        Join(input.field_names(), ", "));
  }
  return Status::OK();
}

}  // namespace

InputExpectation ExpectInput(const Snapshot& snapshot, Operation operation) {
  const TableConfig& config = snapshot.config;
  arrow::FieldVector fields;
  for (const auto& field : snapshot.schema.data->fields()) {
    const std::string& name = field->name();
    if (operation != Operation::kDelete) {
      fields.push_back(field);
    } else if (IsRootOfAny(config.key, name) || IsRootOfAny(config.partition, name) ||
               IsRootOfAny(config.ordering, name)) {
      fields.push_back(field->WithNullable(true));
    }
  }
  if (operation != Operation::kDelete &&
      snapshot.schema.data->GetFieldIndex(kIsDeletedColumn) < 0) {
    fields.push_back(arrow::field(kIsDeletedColumn, arrow::boolean()));
  }
  return {arrow::schema(std::move(fields)), operation == Operation::kDelete};
}

Result<std::shared_ptr<arrow::RecordBatch>> Conform(const arrow::RecordBatch& input,
                                                    const Snapshot& snapshot, Operation operation,
                                                    arrow::MemoryPool* pool) {
  const InputExpectation expected = ExpectInput(snapshot, operation);
  ARROW_RETURN_NOT_OK(CheckKeyIsThere(*input.schema(), snapshot.config));
  ARROW_RETURN_NOT_OK(CheckNames(*input.schema(), expected));
  arrow::FieldVector fields;
  arrow::ArrayDataVector columns;
  for (const auto& field : expected.columns->fields()) {
    std::shared_ptr<arrow::Array> column = input.GetColumnByName(field->name());
    if (column == nullptr && operation == Operation::kDelete) continue;
    if (column == nullptr && field->name() != kIsDeletedColumn) {
      return InvalidInput("the table's column ", field->name(), " is missing. A write replaces ",
                          "whole rows, so add it, with nulls if need be");
    }
    if (column == nullptr) {
      ARROW_ASSIGN_OR_RAISE(
          column, field->nullable() ? arrow::MakeArrayOfNull(field->type(), input.num_rows(), pool)
                                    : arrow::MakeArrayFromScalar(arrow::BooleanScalar(false),
                                                                 input.num_rows(), pool));
    }
    ARROW_ASSIGN_OR_RAISE(columns.emplace_back(), ConvertOrBlame(column, *field, pool));
    fields.push_back(field);
  }
  if (const auto flag = expected.columns->GetFieldByName(kIsDeletedColumn);
      flag != nullptr && flag->type()->id() != arrow::Type::BOOL) {
    return InvalidInput("column ", kIsDeletedColumn, " must be boolean, not ", *flag->type());
  }
  return arrow::RecordBatch::Make(arrow::schema(std::move(fields)), input.num_rows(),
                                  std::move(columns));
}

}  // namespace weir
