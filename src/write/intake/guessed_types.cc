#include <arrow/type.h>

#include "write/intake/schema_change.h"

namespace weir::write {
namespace {

bool MayBeGuessedNumber(const arrow::DataType& type) {
  if (type.id() != arrow::Type::DECIMAL128)
    return type.id() == arrow::Type::INT64 || type.id() == arrow::Type::DOUBLE;
  return static_cast<const arrow::DecimalType&>(type).precision() ==
         arrow::Decimal128Type::kMaxPrecision;
}

}  // namespace

schema::GuessedPaths GuessedPathsIn(const scan::Snapshot& table) {
  if (std::optional<schema::GuessedPaths> noted = schema::GuessedPathsOf(*table.schema.data))
    return *noted;
  schema::GuessedPaths paths;
  if (!table.config.created_by_weir) return paths;
  for (const auto& [path, type] : schema::TypesByPath(*table.schema.data)) {
    if (MayBeGuessedNumber(*type)) paths.insert(path);
  }
  const Result<schema::TableSchema> first =
      schema::TableSchema::FromAvro(table.config.create_schema);
  const std::optional<schema::GuessedPaths> at_first =
      first.ok() ? schema::GuessedPathsOf(*first->data) : std::nullopt;
  if (!at_first) return paths;
  for (const auto& [path, type] : schema::TypesByPath(*first->data)) {
    if (!at_first->contains(path)) paths.erase(path);
  }
  return paths;
}

std::shared_ptr<arrow::Schema> MergeGuessedPaths(std::shared_ptr<arrow::Schema> columns,
                                                 const arrow::Schema& input) {
  std::optional<schema::GuessedPaths> paths = schema::GuessedPathsOf(input);
  const std::optional<schema::GuessedPaths> before = schema::GuessedPathsOf(*columns);
  if (!paths || paths == before) return columns;
  const auto given = schema::TypesByPath(input);
  for (const std::string& path : before.value_or(schema::GuessedPaths())) {
    if (!given.contains(path)) paths->insert(path);
  }
  return paths == before ? columns : schema::WithGuessedPaths(*columns, *paths);
}

}  // namespace weir::write
