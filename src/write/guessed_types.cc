#include "write/guessed_types.h"

#include <arrow/type.h>

namespace weir {
namespace {

bool MayBeGuessedNumber(const arrow::DataType& type) {
  if (type.id() != arrow::Type::DECIMAL128)
    return type.id() == arrow::Type::INT64 || type.id() == arrow::Type::DOUBLE;
  return static_cast<const arrow::DecimalType&>(type).precision() ==
         arrow::Decimal128Type::kMaxPrecision;
}

}  // namespace

GuessedPaths GuessedPathsIn(const Snapshot& table) {
  if (std::optional<GuessedPaths> noted = GuessedPathsOf(*table.schema.data)) return *noted;
  GuessedPaths paths;
  if (!table.config.created_by_weir) return paths;
  for (const auto& [path, type] : TypesByPath(*table.schema.data)) {
    if (MayBeGuessedNumber(*type)) paths.insert(path);
  }
  const Result<TableSchema> first = TableSchema::FromAvro(table.config.create_schema);
  const std::optional<GuessedPaths> at_first =
      first.ok() ? GuessedPathsOf(*first->data) : std::nullopt;
  if (!at_first) return paths;
  for (const auto& [path, type] : TypesByPath(*first->data)) {
    if (!at_first->contains(path)) paths.erase(path);
  }
  return paths;
}

std::shared_ptr<arrow::Schema> MergeGuessedPaths(std::shared_ptr<arrow::Schema> columns,
                                                 const arrow::Schema& input) {
  std::optional<GuessedPaths> paths = GuessedPathsOf(input);
  const std::optional<GuessedPaths> before = GuessedPathsOf(*columns);
  if (!paths || paths == before) return columns;
  const auto given = TypesByPath(input);
  for (const std::string& path : before.value_or(GuessedPaths())) {
    if (!given.contains(path)) paths->insert(path);
  }
  return paths == before ? columns : WithGuessedPaths(*columns, *paths);
}

}  // namespace weir
