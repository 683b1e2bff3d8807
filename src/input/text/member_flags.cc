#include <arrow/array/array_nested.h>
#include <arrow/array/builder_primitive.h>

#include "input/text/text_column.h"
#include "schema/table_schema.h"

namespace weir::input {
namespace {

Status AddMemberFlags(TextColumn& object, const std::string& prefix, arrow::MemoryPool* pool,
                      arrow::ArrayVector& flags, std::vector<std::string>& paths) {
  for (TextColumn& member : object.children()) {
    const std::string path = prefix + member.plan().name;
    const std::string_view missing = member.missing();
    if (!missing.empty() && path != schema::kIsDeletedColumn) {
      arrow::BooleanBuilder flag(pool);
      ARROW_RETURN_NOT_OK(
          flag.AppendValues(reinterpret_cast<const uint8_t*>(missing.data()), std::ssize(missing)));
      ARROW_RETURN_NOT_OK(flag.AppendValues(object.length() - std::ssize(missing), false));
      ARROW_RETURN_NOT_OK(flag.Finish(&flags.emplace_back()));
      paths.push_back(path);
    }
    if (member.type_id() == arrow::Type::STRUCT)
      ARROW_RETURN_NOT_OK(AddMemberFlags(member, path + ".", pool, flags, paths));
  }
  return Status::OK();
}

}  // namespace

Result<std::shared_ptr<arrow::Array>> FlagMissingMembers(TextColumn& rows,
                                                         arrow::MemoryPool* pool) {
  arrow::ArrayVector flags;
  std::vector<std::string> paths;
  ARROW_RETURN_NOT_OK(AddMemberFlags(rows, "", pool, flags, paths));
  if (flags.empty()) return nullptr;
  return arrow::StructArray::Make(flags, paths);
}

}  // namespace weir::input
