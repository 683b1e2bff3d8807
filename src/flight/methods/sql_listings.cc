#include <arrow/array/builder_base.h>
#include <arrow/ipc/writer.h>
#include <arrow/record_batch.h>
#include <arrow/scalar.h>

#include "base/text.h"
#include "flight/methods/methods.h"

namespace weir::flight {
namespace {

using flight_sql::SqlSchema;
using TextRow = std::vector<std::optional<std::string>>;

Listing ListingOf(const std::shared_ptr<arrow::Schema>& schema, const std::vector<TextRow>& rows) {
  arrow::ArrayVector columns;
  for (const auto& field : schema->fields()) {
    ARROW_ASSIGN_OR_RAISE(const auto builder, arrow::MakeBuilder(field->type()));
    for (const TextRow& row : rows) {
      const std::optional<std::string>& text = row.at(columns.size());
      ARROW_ASSIGN_OR_RAISE(const auto value, text ? arrow::Scalar::Parse(field->type(), *text)
                                                   : arrow::MakeNullScalar(field->type()));
      ARROW_RETURN_NOT_OK(builder->AppendScalar(*value));
    }
    ARROW_ASSIGN_OR_RAISE(columns.emplace_back(), builder->Finish());
  }
  constexpr int64_t kRowsPerBatch =
      256;  // Each may have a schema, and clients limit a message's size.
  const auto all = arrow::RecordBatch::Make(schema, std::ssize(rows), columns);
  arrow::RecordBatchVector batches;
  for (int64_t first = 0; first < all->num_rows(); first += kRowsPerBatch)
    batches.push_back(all->Slice(first, kRowsPerBatch));
  ARROW_ASSIGN_OR_RAISE(const auto reader, arrow::RecordBatchReader::Make(batches, schema));
  return std::make_unique<arrow::flight::RecordBatchStream>(reader);
}

bool IsLike(const std::string& text, const std::optional<std::string>& pattern) {
  return !pattern || sql::IsLike(text, *pattern);
}

std::string SchemaOfTable(const std::string& name) { return Join(Split(FolderOf(name), '/'), "."); }

Result<std::vector<std::string>> TablesIn(const api::Lake& lake,
                                          const std::optional<std::string>& catalog,
                                          const std::optional<std::string>& schema_pattern) {
  if (!catalog.value_or("").empty()) return std::vector<std::string>();
  ARROW_ASSIGN_OR_RAISE(std::vector<std::string> names, lake.List());
  std::erase_if(
      names, [&](const std::string& name) { return !IsLike(SchemaOfTable(name), schema_pattern); });
  return names;
}

}  // namespace

Listing EmptyListing(const std::shared_ptr<arrow::Schema>& schema) { return ListingOf(schema, {}); }

Listing ListTableTypes() {
  return ListingOf(SqlSchema::GetTableTypesSchema(), {{"TABLE"}, {"VIEW"}});
}

Listing ListSchemas(const api::Lake& lake, const flight_sql::GetDbSchemas& wanted) {
  ARROW_ASSIGN_OR_RAISE(const auto names,
                        TablesIn(lake, wanted.catalog, wanted.db_schema_filter_pattern));
  std::set<TextRow> rows;
  for (const std::string& name : names) rows.insert({std::nullopt, SchemaOfTable(name)});
  return ListingOf(SqlSchema::GetDbSchemasSchema(), {rows.begin(), rows.end()});
}

Listing ListSqlTables(const api::Lake& lake, const flight_sql::GetTables& wanted) {
  ARROW_ASSIGN_OR_RAISE(const auto names,
                        TablesIn(lake, wanted.catalog, wanted.db_schema_filter_pattern));
  std::set<TextRow> rows;
  for (const std::string& name : names) {
    const std::string own(NameOf(name));
    if (!IsLike(own, wanted.table_name_filter_pattern)) continue;
    ARROW_ASSIGN_OR_RAISE(const Table table, lake.OpenTable(name, {}));
    const api::TableOutline outline =
        api::OutlineOf(table).ValueOr(api::TableOutline{arrow::schema({})});
    const std::string type = outline.is_view ? "VIEW" : "TABLE";
    if (!wanted.table_types.empty() && std::ranges::count(wanted.table_types, type) == 0) continue;
    ARROW_ASSIGN_OR_RAISE(const auto columns, arrow::ipc::SerializeSchema(*outline.schema));
    rows.insert({std::nullopt, SchemaOfTable(name), own, type,
                 wanted.include_schema ? columns->ToString() : ""});
  }
  return ListingOf(wanted.include_schema ? SqlSchema::GetTablesSchemaWithIncludedSchema()
                                         : SqlSchema::GetTablesSchema(),
                   {rows.begin(), rows.end()});
}

Listing ListKeyColumns(const api::Lake& lake, const flight_sql::TableRef& wanted) {
  ARROW_ASSIGN_OR_RAISE(const auto names, TablesIn(lake, wanted.catalog, std::nullopt));
  std::vector<TextRow> rows;
  for (const std::string& name : names) {
    const std::string schema = SchemaOfTable(name);
    if (NameOf(name) != wanted.table || wanted.db_schema.value_or(schema) != schema) continue;
    ARROW_ASSIGN_OR_RAISE(const Table table, lake.OpenTable(name, {}));
    ARROW_ASSIGN_OR_RAISE(const api::TableOutline outline, api::OutlineOf(table));
    for (int place = 0; const std::string& column : outline.key)
      rows.push_back({std::nullopt, schema, wanted.table, column, std::nullopt, Concat(++place)});
  }
  return ListingOf(SqlSchema::GetPrimaryKeysSchema(), rows);
}

}  // namespace weir::flight
