// The input is a byte that chooses the column's type, and then the pages of a column chunk.

#include <arrow/array/array_base.h>
#include <arrow/array/util.h>
#include <arrow/io/memory.h>
#include <parquet/schema.h>

#include "codec/parquet/pages/chunk_decoder.h"
#include "fuzz.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace weir;
  using parquet::Type;
  if (size == 0) return 0;
  const std::array<std::pair<Type::type, std::shared_ptr<arrow::DataType>>, 4> kinds = {
      {{Type::BYTE_ARRAY, arrow::binary()},
       {Type::INT32, arrow::int32()},
       {Type::INT64, arrow::decimal128(18, 0)},
       {Type::FIXED_LEN_BYTE_ARRAY, arrow::decimal128(10, 0)}}};
  const auto& [stored, type] = kinds[data[0] % kinds.size()];
  const bool is_nullable = data[0] / kinds.size() % 2 == 1;
  const parquet::ColumnDescriptor leaf(
      parquet::schema::PrimitiveNode::Make("v", parquet::Repetition::OPTIONAL, stored,
                                           parquet::ConvertedType::NONE, /*length=*/5),
      is_nullable ? 1 : 0, 0);
  arrow::MemoryPool* pool = arrow::default_memory_pool();
  auto pages = std::make_unique<pq::PageSource>(
      arrow::io::BufferReader::FromString(std::string(fuzz::AsText(data + 1, size - 1))),
      arrow::Compression::UNCOMPRESSED, size, pool);
  pq::ChunkDecoder decoder(std::move(pages), pq::ValueReader::Make(leaf, *type, 0, pool), type,
                           is_nullable, pool);
  for (const int64_t rows : {1, 7, 40, 1500, 3}) {
    const Result<ColumnPtr> column = decoder.Read(rows);
    if (pq::IsUnusualPage(column.status())) break;
    fuzz::RequireOk(column.status());
    const auto array = arrow::MakeArray(*column);
    fuzz::RequireOk(type->id() == arrow::Type::DECIMAL128 ? array->Validate()
                                                          : array->ValidateFull());
  }
  return 0;
}
