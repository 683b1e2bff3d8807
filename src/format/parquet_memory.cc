#include "format/parquet_memory.h"

#include <arrow/type.h>

namespace weir {

int CountLeaves(const arrow::DataType& type) {
  int leaves = type.num_fields() == 0 ? 1 : 0;
  for (const auto& field : type.fields()) leaves += CountLeaves(*field->type());
  return leaves;
}

Status WriterMemory::AddRowGroup() {
  ++row_groups_;
  // Parquet does not check all of its first allocations, so make sure that they will succeed.
  ARROW_RETURN_NOT_OK(ReserveCopies(leaves_ * kLeafWriterBytes));
  return ReserveCopies(0);
}

Status WriterMemory::ReserveCopies(int64_t bytes) {
  constexpr int64_t kLeafObjectBytes = 6 * kKiB;
  return reservation_.Resize(bytes +
                             (leaves_ * (kLeafObjectBytes + (row_groups_ * kLeafFooterBytes))));
}

}  // namespace weir
