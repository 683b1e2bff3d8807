#include "hudi/row_versions.h"

#include <arrow/record_batch.h>

#include <cmath>
#include <compare>
#include <cstring>

#include "schema/table_schema.h"

namespace weir::hudi {
namespace {

using arrow::ArrayData;
using arrow::Type;

// As Java has it: -0 is below 0, and NaN is above all else.
template <typename Float>
std::weak_ordering CompareFloats(Float left, Float right) {
  if (std::isnan(left) || std::isnan(right)) return std::isnan(left) <=> std::isnan(right);
  return std::strong_order(left, right);
}

std::weak_ordering Compare(const ArrayData& left, int64_t l, const ArrayData& right, int64_t r) {
  switch (left.type->id()) {
    case Type::INT32:
    case Type::DATE32:
      return left.GetValues<int32_t>(1)[l] <=> right.GetValues<int32_t>(1)[r];
    case Type::FLOAT:
      return CompareFloats(left.GetValues<float>(1)[l], right.GetValues<float>(1)[r]);
    case Type::DOUBLE:
      return CompareFloats(left.GetValues<double>(1)[l], right.GetValues<double>(1)[r]);
    case Type::STRING:
      return Strings(left)[l] <=> Strings(right)[r];
    case Type::DECIMAL128: {
      const arrow::Decimal128 a = DecimalAt(left, l);
      const arrow::Decimal128 b = DecimalAt(right, r);
      return std::pair(a.high_bits(), a.low_bits()) <=> std::pair(b.high_bits(), b.low_bits());
    }
    default:
      return left.GetValues<int64_t>(1)[l] <=> right.GetValues<int64_t>(1)[r];
  }
}

}  // namespace

Result<ColumnPtr> MakeOps(RowOp op, int64_t rows, arrow::MemoryPool* pool) {
  ARROW_ASSIGN_OR_RAISE(auto buffer, arrow::AllocateBuffer(rows, pool));
  std::memset(buffer->mutable_data(), static_cast<int>(op), rows);
  return ArrayData::Make(arrow::uint8(), rows, {nullptr, std::move(buffer)}, 0);
}

Result<ColumnPtr> OpsFromDeleteFlags(const arrow::RecordBatch& batch, arrow::MemoryPool* pool) {
  ARROW_ASSIGN_OR_RAISE(ColumnPtr ops, MakeOps(RowOp::kUpsert, batch.num_rows(), pool));
  const int index = batch.schema()->GetFieldIndex(schema::kIsDeletedColumn);
  if (index < 0 || batch.column_data(index)->type->id() != Type::BOOL) return ops;
  const arrow::ArraySpan flags(*batch.column_data(index));
  auto* op = ops->GetMutableValues<RowOp>(1);
  for (int64_t row = 0; row < flags.length; ++row) {
    if (!IsNullAt(flags, row) && BoolAt(flags, row)) op[row] = RowOp::kDelete;
  }
  return ops;
}

bool CanOrderBy(const arrow::DataType& type) {
  const Type::type id = type.id();
  return id == Type::INT32 || id == Type::INT64 || id == Type::FLOAT || id == Type::DOUBLE ||
         id == Type::DECIMAL128 || id == Type::DATE32 || id == Type::TIMESTAMP ||
         id == Type::STRING;
}

bool LacksOrdering(const Chunk& versions, int64_t row, size_t ordering_columns) {
  for (size_t i = 0; i < ordering_columns; ++i) {
    const ArrayData& column = *versions[kFirstOrderingColumn + i];
    if (column.null_count != 0 && column.IsNull(row)) return true;
  }
  return false;
}

bool MergeRule::operator()(const Chunk& later, int64_t later_row, const Chunk& earlier,
                           int64_t earlier_row) const {
  if (LacksOrdering(earlier, earlier_row, ordering_columns_)) return true;
  if (LacksOrdering(later, later_row, ordering_columns_)) return IsDelete(OpsOf(later)[later_row]);
  for (size_t column = kFirstOrderingColumn; column < first_payload_column(); ++column) {
    const std::weak_ordering order =
        Compare(*later[column], later_row, *earlier[column], earlier_row);
    if (std::is_neq(order)) return std::is_gt(order);
  }
  return true;
}

std::optional<int64_t> OldestRow(const Chunk& versions, MergeRule rule) {
  const ArrayData& first = *versions[kFirstOrderingColumn];
  const bool is_int64 = rule.ordering_columns() == 1 &&
                        (first.type->id() == Type::INT64 || first.type->id() == Type::TIMESTAMP);
  const int64_t* values = is_int64 ? first.GetValues<int64_t>(1) : nullptr;
  const RowOp* ops = OpsOf(versions);
  std::optional<int64_t> oldest;
  for (int64_t row = 0; row < first.length; ++row) {
    // A shortcut for the usual ordering column, which rules out nearly every row.
    if (is_int64 && oldest && values[row] >= values[*oldest]) continue;
    if (IsDelete(ops[row]) || LacksOrdering(versions, row, rule.ordering_columns())) continue;
    if (!oldest || !rule(versions, row, versions, *oldest)) oldest = row;
  }
  return oldest;
}

}  // namespace weir::hudi
