#include "ingest/cdc/op_column.h"

#include <arrow/array/array_primitive.h>
#include <arrow/array/builder_primitive.h>
#include <arrow/array/util.h>
#include <arrow/record_batch.h>
#include <arrow/scalar.h>

#include "base/log.h"
#include "base/text.h"
#include "ingest/cdc/debezium_values.h"
#include "ingest/cdc/row_state.h"
#include "ingest/sources/source.h"
#include "input/types/shape_guess.h"
#include "schema/column_names.h"
#include "schema/table_schema.h"
#include "schema/type_conversion.h"

namespace weir::ingest {
namespace {

std::optional<bool> OpDeletes(std::string_view op) {
  const std::string word = ToLower(Trim(op));
  const auto is_among = [&](std::initializer_list<std::string_view> words) {
    return std::ranges::count(words, word) > 0;
  };
  if (is_among({"d", "delete", "true"})) return true;
  if (is_among({"i", "u", "c", "r", "insert", "update", "upsert", "create", "false", ""}))
    return false;
  return std::nullopt;
}

// Whether it has nothing but operations. Unless it `is_new`, there must be a delete among them.
bool HoldsOps(const arrow::Array& column, bool is_new) {
  if (column.type_id() != arrow::Type::STRING || column.null_count() > 0) return false;
  const Strings words(*column.data());
  bool is_likely = is_new;
  for (int64_t row = 0; row < column.length(); ++row) {
    const std::optional<bool> deletes = OpDeletes(words[row]);
    if (!deletes || words[row].empty()) return false;
    is_likely |= *deletes;
  }
  return is_likely;
}

Result<std::shared_ptr<arrow::Array>> EitherFlag(const arrow::BooleanArray& one,
                                                 const arrow::BooleanArray& other,
                                                 arrow::MemoryPool* pool) {
  arrow::BooleanBuilder either(pool);
  for (int64_t row = 0; row < one.length(); ++row)
    ARROW_RETURN_NOT_OK(either.Append(one[row] == true || other[row] == true));
  return either.Finish();
}

// Without the position of each value, an unchanged one cannot be kept.
Status CheckNoPlaceholder(const arrow::RecordBatch& rows, const arrow::BooleanArray& deletes) {
  for (int i = 0; i < rows.num_columns(); ++i) {
    if (rows.column_data(i)->type->id() != arrow::Type::STRING) continue;
    const Strings values(*rows.column_data(i));
    for (int64_t row = 0; row < rows.num_rows(); ++row) {
      if (values[row] != kDebeziumPlaceholder || (deletes.IsValid(row) && deletes.Value(row)))
        continue;
      return RowError(
          row, Concat("column ", rows.column_name(i), " has Debezium's placeholder; ",
                      "to keep the stored value, ingest events that were not flattened, ", "with ",
                      Option("envelope", "debezium")));
    }
  }
  return Status::OK();
}

}  // namespace

int OpColumn::IndexIn(const arrow::Schema& input) const {
  for (int i = 0; i < input.num_fields(); ++i) {
    if (schema::FoldedName(input.field(i)->name()) == schema::FoldedName(name_)) return i;
  }
  return -1;
}

// Under a wrong name, each delete would be taken for an upsert.
Status OpColumn::CheckMayLackIt(const write::InputBatch& batch) {
  for (const std::string& name : batch.rows->schema()->field_names()) {
    const std::string folded = schema::FoldedName(name);
    if (folded == schema::FoldedName(name_)) continue;
    const bool is_new = columns_ == nullptr || columns_->GetFieldIndex(name) < 0;
    const bool flags_deletes = batch.rows->GetColumnByName(name)->type_id() == arrow::Type::BOOL &&
                               folded.find("delet") != std::string::npos && !IsFullLoad(batch.file);
    if ((is_new && (folded == "op" || folded == "__op" || flags_deletes ||
                    !NearestName(name_, {name}).empty())) ||
        (!IsFullLoad(batch.file) && HoldsOps(*batch.rows->GetColumnByName(name), is_new)))
      return InvalidInput("there is no column ", Quoted(name_), " for ", Option("op_column"),
                          " (did you mean ", name, "?)");
    if (is_new && columns_ != nullptr && !IsFullLoad(batch.file) && !schema::IsMetaColumn(name) &&
        input::FieldLike(declared_, name) == nullptr) {
      return InvalidInput("there is no column ", Quoted(name_), " for ", Option("op_column"),
                          ", and the new ", "column ", name,
                          " may have taken its place; if it has not, and all ",
                          "these rows are upserts, name it in ", Option("schema"));
    }
  }
  if (!IsFullLoad(batch.file) && !has_warned_.exchange(true))
    Log(LogLevel::kWarning, Concat(batch.file, " has no values for ", Option("op_column", name_),
                                   ", so its rows are upserted"));
  return Status::OK();
}

Result<std::shared_ptr<arrow::RecordBatch>> OpColumn::Prepare(const write::InputBatch& batch,
                                                              arrow::MemoryPool* pool) {
  ARROW_ASSIGN_OR_RAISE(auto rows, ToDeleteFlags(batch, pool));
  if (!IsFullLoad(batch.file)) return rows;
  const arrow::StringScalar note(EventNote{EventNote::kLoaded}.Text());
  ARROW_ASSIGN_OR_RAISE(const auto notes, arrow::MakeArrayFromScalar(note, rows->num_rows(), pool));
  return rows->AddColumn(rows->num_columns(), kNoteColumn, notes);
}

Result<std::shared_ptr<arrow::RecordBatch>> OpColumn::ToDeleteFlags(const write::InputBatch& batch,
                                                                    arrow::MemoryPool* pool) {
  const arrow::RecordBatch& rows = *batch.rows;
  const int index = IndexIn(*rows.schema());
  // A tombstone has the flag, and no operation.
  const auto flagged = std::dynamic_pointer_cast<arrow::BooleanArray>(
      name_ != schema::kIsDeletedColumn ? rows.GetColumnByName(schema::kIsDeletedColumn) : nullptr);
  if (flagged != nullptr && flagged->true_count() == rows.num_rows())
    return index < 0 ? batch.rows : rows.RemoveColumn(index);
  if (index < 0 || rows.column(index)->null_count() == rows.num_rows())
    ARROW_RETURN_NOT_OK(CheckMayLackIt(batch));
  if (index < 0) return batch.rows;
  std::shared_ptr<arrow::Array> flags = rows.column(index);
  if (flags->type_id() != arrow::Type::BOOL) {
    ARROW_ASSIGN_OR_RAISE(
        const ColumnPtr ops,
        At("column " + name_,
           schema::ConvertInput(flags->data(), *arrow::field(name_, arrow::utf8()), pool)));
    arrow::BooleanBuilder builder(pool);
    const Strings words(*ops);
    for (int64_t row = 0; row < ops->length; ++row) {
      const std::optional<bool> deletes = ops->IsNull(row) ? false : OpDeletes(words[row]);
      if (!deletes)
        return RowError(row, Concat("column ", name_, " has ", Quoted(words[row]),
                                    "; an operation is I, U or D"));
      ARROW_RETURN_NOT_OK(builder.Append(*deletes));
    }
    ARROW_ASSIGN_OR_RAISE(flags, builder.Finish());
  }
  if (flagged != nullptr && flagged->true_count() > 0) {
    ARROW_ASSIGN_OR_RAISE(
        flags, EitherFlag(static_cast<const arrow::BooleanArray&>(*flags), *flagged, pool));
  }
  ARROW_RETURN_NOT_OK(CheckNoPlaceholder(rows, static_cast<const arrow::BooleanArray&>(*flags)));
  ARROW_ASSIGN_OR_RAISE(auto others, rows.RemoveColumn(index));
  // JSON has each column that the table may be given.
  if (const int unset = others->schema()->GetFieldIndex(schema::kIsDeletedColumn); unset >= 0) {
    ARROW_ASSIGN_OR_RAISE(others, others->RemoveColumn(unset));
  }
  return others->AddColumn(others->num_columns(), schema::kIsDeletedColumn, flags);
}

}  // namespace weir::ingest
