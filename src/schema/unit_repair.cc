#include <arrow/record_batch.h>

#include <algorithm>

#include "columns/chunk.h"
#include "schema/type_conversion.h"

namespace weir::schema {
namespace {

bool IsInstantIn(const arrow::DataType& type, arrow::TimeUnit::type unit) {
  if (type.id() != arrow::Type::TIMESTAMP) return false;
  const auto& timestamp = static_cast<const arrow::TimestampType&>(type);
  return timestamp.unit() == unit && !timestamp.timezone().empty();
}

// Returns the type that `stored` should have had.
std::shared_ptr<arrow::DataType> Relabelled(const std::shared_ptr<arrow::DataType>& stored,
                                            const std::shared_ptr<arrow::DataType>& table) {
  using arrow::Type;
  if (IsInstantIn(*stored, arrow::TimeUnit::MICRO) && IsInstantIn(*table, arrow::TimeUnit::MILLI))
    return table;
  if (stored->id() != table->id()) return stored;
  if (stored->id() == Type::LIST) {
    return arrow::list(
        stored->field(0)->WithType(Relabelled(stored->field(0)->type(), table->field(0)->type())));
  }
  if (stored->id() == Type::MAP) {
    const auto& map = static_cast<const arrow::MapType&>(*stored);
    const auto items =
        Relabelled(map.item_type(), static_cast<const arrow::MapType&>(*table).item_type());
    return std::make_shared<arrow::MapType>(map.key_field(), map.item_field()->WithType(items));
  }
  if (stored->id() != Type::STRUCT) return stored;
  arrow::FieldVector fields = stored->fields();
  for (auto& field : fields) {
    if (const auto own =
            static_cast<const arrow::StructType&>(*table).GetFieldByName(field->name()))
      field = field->WithType(Relabelled(field->type(), own->type()));
  }
  return arrow::struct_(fields);
}

ColumnPtr WithLabel(const arrow::ArrayData& column, const std::shared_ptr<arrow::DataType>& type) {
  ColumnPtr labelled = column.Copy();
  labelled->type = type;
  for (int i = 0; i < type->num_fields(); ++i)
    labelled->child_data[i] = WithLabel(*column.child_data[i], type->field(i)->type());
  return labelled;
}

}  // namespace

bool HasMilliseconds(const arrow::FieldVector& fields) {
  return std::ranges::any_of(fields, [](const auto& field) {
    return IsInstantIn(*field->type(), arrow::TimeUnit::MILLI) ||
           HasMilliseconds(field->type()->fields());
  });
}

std::shared_ptr<arrow::RecordBatch> RepairUnits(const arrow::RecordBatch& batch,
                                                const arrow::Schema& table) {
  const auto type =
      Relabelled(arrow::struct_(batch.schema()->fields()), arrow::struct_(table.fields()));
  Chunk columns = batch.column_data();
  for (int i = 0; i < type->num_fields(); ++i)
    columns[i] = WithLabel(*columns[i], type->field(i)->type());
  return arrow::RecordBatch::Make(arrow::schema(type->fields()), batch.num_rows(), columns);
}

}  // namespace weir::schema
