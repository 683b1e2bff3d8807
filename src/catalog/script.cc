#include "catalog/script.h"

#include <cerrno>
#include <fstream>
#include <iostream>
#include <utility>

namespace weir::catalog {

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
  std::ofstream file;
  if (path != "-") file.open(path);
  if ((path == "-" ? std::cout : file) << text_ << std::flush) return Status::OK();
  return MakeError(ErrorKind::kSystem,
                   Concat("cannot write ", path, ": ", std::generic_category().message(errno)));
}

}  // namespace weir::catalog
