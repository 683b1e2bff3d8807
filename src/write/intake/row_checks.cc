#include "write/intake/row_checks.h"

#include "base/remedy.h"
#include "base/text.h"
#include "base/units.h"
#include "codec/parquet/memory.h"

namespace weir::write {

Status CheckOrdering(const hudi::TableConfig& config, const Chunk& versions) {
  for (size_t i = 0; i < config.ordering.size(); ++i) {
    const arrow::ArrayData& column = *versions[hudi::kFirstOrderingColumn + i];
    for (int64_t row = 0; column.GetNullCount() > 0 && row < column.length; ++row) {
      if (!column.IsNull(row) || hudi::IsDelete(hudi::OpsOf(versions)[row])) continue;
      return RowError(row, "ordering column " + config.ordering[i] +
                               " is null; every row but a delete needs a value there");
    }
  }
  return Status::OK();
}

Status CheckRowSizes(const Context& context, hudi::MergeRule rule, const Chunk& versions) {
  const MemoryBudget& budget = *context.budget;
  // A thirty-second is promised, and the key and other columns may come on top of such a value.
  const int64_t most =
      std::max(budget.workable_bytes() / pq::kCopiesOfRow, budget.limit_bytes() / 30);
  if (versions.size() == rule.first_payload_column() || BufferBytes(versions) <= most)
    return Status::OK();
  const auto payload = versions.begin() + static_cast<int64_t>(rule.first_payload_column());
  ARROW_ASSIGN_OR_RAISE(const ColumnPtr column,
                        RowBytes({payload, versions.end()}, context.pool()));
  const std::span sizes(column->GetValues<uint32_t>(1), column->length);
  const auto largest = std::ranges::max_element(sizes);
  if (*largest <= most) return Status::OK();
  return Status::OutOfMemory(
      "the row of the key ", Quoted(Strings(*versions[hudi::kKeyColumn])[largest - sizes.begin()]),
      " takes ", ByteSize(*largest), ", but the memory budget of ", ByteSize(budget.limit_bytes()),
      " is enough only for rows of ", ByteSize(most), "; raise ", Option("memory"));
}

}  // namespace weir::write
