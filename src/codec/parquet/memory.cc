#include "codec/parquet/memory.h"

#include <arrow/type.h>

#include "base/forks.h"

namespace weir::pq {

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

Status WriterMemory::AdmitHugeRows(int64_t bytes) {
  Mutex& one_at_a_time = OnePerProcess([] { return std::make_unique<Mutex>(); });
  if (turn_ || bytes <= admitted_bytes_) return Status::OK();
  admitted_bytes_ = bytes;
  lease_.reset();
  ARROW_ASSIGN_OR_RAISE(std::optional<Lease> lease, budget_.TryLease(kCopiesOfRow * bytes));
  if (lease) {
    lease_.emplace(std::move(*lease));
  } else {
    turn_.emplace(one_at_a_time);
  }
  return Status::OK();
}

Status WriterMemory::ReserveCopies(int64_t bytes) {
  constexpr int64_t kLeafObjectBytes = 6 * kKiB;
  return reservation_.Resize(bytes +
                             (leaves_ * (kLeafObjectBytes + (row_groups_ * kLeafFooterBytes))));
}

}  // namespace weir::pq
