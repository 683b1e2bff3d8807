#include <arrow/buffer.h>
#include <arrow/ipc/writer.h>
#include <arrow/type.h>
#include <arrow/util/key_value_metadata.h>
#include <parquet/metadata.h>

#include "base/text.h"
#include "codec/parquet/row_group_decoder.h"

namespace weir::pq {
namespace {

using arrow::Type;
using TypePtr = std::shared_ptr<arrow::DataType>;

TypePtr Plain(const TypePtr& type);

arrow::FieldVector Plain(arrow::FieldVector fields) {
  for (auto& field : fields) field = field->WithType(Plain(field->type()));
  return fields;
}

TypePtr Plain(const TypePtr& type) {
  const arrow::FieldVector fields = Plain(type->fields());
  switch (type->id()) {
    case Type::DICTIONARY:
      return Plain(static_cast<const arrow::DictionaryType&>(*type).value_type());
    case Type::STRING_VIEW:
      return arrow::utf8();
    case Type::BINARY_VIEW:
      return arrow::binary();
    case Type::STRUCT:
      return arrow::struct_(fields);
    case Type::LIST:
      return arrow::list(fields[0]);
    case Type::LARGE_LIST:
      return arrow::large_list(fields[0]);
    case Type::FIXED_SIZE_LIST:
      return arrow::fixed_size_list(
          fields[0], static_cast<const arrow::FixedSizeListType&>(*type).list_size());
    case Type::MAP:
      return std::make_shared<arrow::MapType>(fields[0]);
    default:
      return type;
  }
}

}  // namespace

Result<bool> NotePlainTypes(const arrow::Schema& schema, parquet::FileMetaData& footer,
                            arrow::MemoryPool* pool) {
  constexpr const char* kNote = "ARROW:schema";
  // Parquet has no way to set a pair. The object itself is not const, and is the footer's own.
  const auto pairs = std::const_pointer_cast<arrow::KeyValueMetadata>(footer.key_value_metadata());
  if (pairs == nullptr || !pairs->Contains(kNote)) return false;
  const arrow::Schema plain(Plain(schema.fields()));
  if (plain.Equals(schema)) return false;
  ARROW_ASSIGN_OR_RAISE(const auto note, arrow::ipc::SerializeSchema(plain, pool));
  ARROW_RETURN_NOT_OK(pairs->Set(kNote, Base64Encode(std::string_view(*note))));
  return true;
}

}  // namespace weir::pq
