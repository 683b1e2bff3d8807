// The input is a delete block's content, which is read for each kind of ordering column.

#include <arrow/io/memory.h>

#include "deletes.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace weir;
  static const std::vector<arrow::DataTypeVector> orderings = {
      {},
      {arrow::int32()},
      {arrow::int64()},
      {arrow::float32()},
      {arrow::float64()},
      {arrow::utf8()},
      {arrow::date32()},
      {arrow::timestamp(arrow::TimeUnit::MICRO)},
      {arrow::decimal128(10, 2)},
      {arrow::decimal128(38, 38)},
      {arrow::int64(), arrow::utf8()}};
  const auto file = std::make_shared<arrow::io::BufferReader>(arrow::Buffer::Wrap(data, size));
  const hudi::LogBlock block{.type = hudi::LogBlockType::kDelete,
                             .content_size = static_cast<int64_t>(size)};
  for (const arrow::DataTypeVector& ordering : orderings) {
    fuzz::RequireOkOrRefused(fuzz::DrainDeletes(file, block, ordering));
  }
  return 0;
}
