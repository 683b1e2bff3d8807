#include "write/new_table.h"

#include "base/column_names.h"
#include "base/text.h"
#include "format/config_files.h"
#include "format/delete_block.h"
#include "format/key_properties.h"
#include "format/value_text.h"
#include "write/input_names.h"
#include "write/settings_check.h"
#include "write/stored_types.h"
#include "write/write_gate.h"

namespace weir {
namespace {

using TypePtr = std::shared_ptr<arrow::DataType>;
using arrow::Type;

template <typename IsAllowed>
Status CheckRole(const arrow::Schema& schema, std::string_view role,
                 const std::vector<std::string>& paths, const IsAllowed& is_allowed) {
  for (const std::string& path : paths) {
    const TypePtr type = TypeAtPath(schema, path);
    if (type == nullptr) return NoSuchColumn(role, path, schema);
    if (!is_allowed(*type)) {
      return InvalidInput(role, " column ", path, " cannot have the type ", *type,
                          ", which Hudi mishandles there; use a string, integer or date column");
    }
    if (std::ranges::count(paths, path) > 1) {
      return InvalidInput(role, " column ", path, " is named twice");
    }
  }
  return Status::OK();
}

Result<TableSchema> DesignSchema(const TableConfig& config, const arrow::Schema& input) {
  ARROW_ASSIGN_OR_RAISE(const arrow::FieldVector fields, StoredFields(input.fields(), 0));
  const arrow::Schema schema(fields);
  ARROW_RETURN_NOT_OK(CheckRole(schema, "key", config.key, CanKeyBy));
  ARROW_RETURN_NOT_OK(CheckRole(schema, "partition", config.partition, CanPartitionBy));
  ARROW_RETURN_NOT_OK(
      CheckRole(schema, "ordering", config.ordering, [](const arrow::DataType& type) {
        return CanOrderBy(type) &&
               (type.id() != Type::DECIMAL128 || ScaleOf(type) <= kDeleteDecimalScale);
      }));
  return TableSchema::ForNewTable(schema, config.name);
}

}  // namespace

Result<Snapshot> DesignTable(const Options& options, const std::string& default_name,
                             const arrow::Schema& input) {
  TableConfig config{.name = options.table_name.value_or(default_name),
                     .key = StoredPaths(options.table.key),
                     .ordering = StoredPaths(options.table.ordering_by),
                     .partition = StoredPaths(options.table.partition_by),
                     .buckets = options.table.buckets,
                     .global_key = options.table.global_key};
  config.type = options.table.table_type.value_or(config.type);
  config.version = options.table.table_version.value_or(config.version);
  config.hive_style_partitions = options.hive_style_partitions.value_or(true);
  config.url_encode_partitions = options.url_encode_partitions.value_or(true);
  if (options.event_time_ordering == false) config.ordering.clear();
  if (config.key.empty()) {
    return InvalidInput("a new table needs a key (--key); the columns are ",
                        Join(input.field_names(), ", "));
  }
  if (options.event_time_ordering == true && config.ordering.empty()) {
    return InvalidInput("event-time ordering needs an ordering column (--ordering-by)");
  }
  if (config.ordering.size() > 1 && config.version < 9) {
    return InvalidInput("several ordering columns need table version 9 (--table-version 9)");
  }
  CompleteNewConfig(config);
  ARROW_ASSIGN_OR_RAISE(TableSchema schema, DesignSchema(config, input));
  ARROW_RETURN_NOT_OK(CheckOwnConventions(options, config, *schema.data));
  config.create_schema = schema.data_avro;
  config.is_beside_spark = PropertyOr(options.conventions, kOtherWritersKey) == "locked";
  Snapshot design{.config = std::move(config), .schema = std::move(schema)};
  ARROW_RETURN_NOT_OK(CheckSettings(SettingsForNewTable(options.table.settings), design));
  return design;
}

Result<Snapshot> TableForInput(const Options& options, std::optional<Snapshot> stored,
                               const std::string& default_name, const arrow::Schema& input) {
  if (!stored) {
    ARROW_ASSIGN_OR_RAISE(Snapshot design, DesignTable(options, default_name, input));
    ARROW_RETURN_NOT_OK(CheckNoViewKey(design.config));
    return design;
  }
  if (stored->schema.data->num_fields() == 0) {
    ARROW_ASSIGN_OR_RAISE(stored->schema, DesignSchema(stored->config, input));
  }
  return std::move(*stored);
}

Result<std::optional<TableConfig>> CreateTable(Job& job, const TableConfig& config) {
  ARROW_ASSIGN_OR_RAISE(const auto lock, job.Lock());
  ARROW_ASSIGN_OR_RAISE(std::optional<TableConfig> rival, LoadConfig(job.storage()));
  if (!rival)
    ARROW_RETURN_NOT_OK(
        CreateConfig(job.storage(), config, SettingsForNewTable(job.options().table.settings)));
  return rival;
}

Status CreateEmptyTable(Job& job, const std::string& default_name, const arrow::Schema& columns) {
  ARROW_ASSIGN_OR_RAISE(std::optional<TableConfig> rival, LoadConfig(job.storage()));
  if (!rival) {
    ARROW_RETURN_NOT_OK(CheckVacant(job.storage()));
    ARROW_ASSIGN_OR_RAISE(const Snapshot design,
                          TableForInput(job.options(), {}, default_name, columns));
    ARROW_ASSIGN_OR_RAISE(rival, CreateTable(job, design.config));
  }
  return rival ? InvalidInput("there is a table already; write to it, or choose another place")
               : Status::OK();
}

}  // namespace weir
