#include "publish/hive/back_ends/script.h"

#include <cerrno>
#include <iostream>
#include <utility>

#include "storage/output_file.h"

namespace weir::hive {

Status Script::Run(const Statement& statement) {
  for (const auto& [key, setting] : statement.overrides)
    text_ += Concat("SET ", key, "=", setting.value, ";\n");
  text_ += statement.text + ";\n";
  for (const auto& [key, setting] : statement.overrides)
    text_ += Concat("SET ", key, "=", setting.usual, ";\n");
  return Status::OK();
}

Status Script::RunInDatabase(const Statement& statement) {
  if (!std::exchange(is_in_database_, true))
    ARROW_RETURN_NOT_OK(Run({"USE " + SqlName(database_)}));
  return Run(statement);
}

Status Script::Save(const std::string& path) const {
  if (path != "-") {
    ARROW_ASSIGN_OR_RAISE(const auto file, OutputFile::Create(path));
    const auto* bytes = reinterpret_cast<const uint8_t*>(text_.data());
    ARROW_RETURN_NOT_OK(
        At("cannot write " + path,
           arrow::internal::FileWrite(file->descriptor(), bytes, std::ssize(text_))));
    return file->Finish();
  }
  if (std::cout << text_ << std::flush) return Status::OK();
  return MakeError(ErrorKind::kSystem,
                   Concat("cannot write the script: ", std::generic_category().message(errno)));
}

}  // namespace weir::hive
