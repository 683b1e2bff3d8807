#include "python/borrowed_rows.h"

#include <arrow/record_batch.h>

#include "base/forks.h"
#include "base/mutex.h"
#include "columns/chunk.h"

namespace weir::python {
namespace {

struct Dropped {
  Mutex mutex;
  std::vector<std::shared_ptr<arrow::Buffer>> buffers GUARDED_BY(mutex);

  static Dropped& OfProcess() {
    return OnePerProcess([] { return std::make_unique<Dropped>(); });
  }
};

class BorrowedBuffer : public arrow::Buffer {
 public:
  explicit BorrowedBuffer(std::shared_ptr<arrow::Buffer> owner)
      : Buffer(owner->data(), owner->size()), owner_(std::move(owner)) {}
  ~BorrowedBuffer() override {
    Dropped& dropped = Dropped::OfProcess();
    const MutexLock lock(dropped.mutex);
    dropped.buffers.push_back(std::move(owner_));
  }
  BorrowedBuffer(const BorrowedBuffer&) = delete;
  BorrowedBuffer& operator=(const BorrowedBuffer&) = delete;

 private:
  std::shared_ptr<arrow::Buffer> owner_;
};

}  // namespace

std::shared_ptr<arrow::RecordBatch> Borrow(const arrow::RecordBatch& rows) {
  Chunk columns = rows.column_data();
  const auto borrow = [](const auto& buffer) { return std::make_shared<BorrowedBuffer>(buffer); };
  for (ColumnPtr& column : columns) column = WrapBuffers(*column, borrow);
  return arrow::RecordBatch::Make(rows.schema(), rows.num_rows(), std::move(columns));
}

void ReturnBorrowed() {
  Dropped& dropped = Dropped::OfProcess();
  MutexLock lock(dropped.mutex);
  const auto freed = std::exchange(dropped.buffers, {});
  lock.unlock();
}

}  // namespace weir::python
