#include "write/new_table.h"

#include <arrow/array/util.h>
#include <arrow/record_batch.h>

#include "base/column_names.h"
#include "base/text.h"
#include "format/commit_state.h"
#include "format/config_files.h"
#include "format/delete_block.h"
#include "format/key_properties.h"
#include "format/type_conversion.h"
#include "format/value_text.h"
#include "write/input_columns.h"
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
  return TableSchema::ForNewTable(
      *WithGuessedPaths(schema, GuessedPathsOf(input).value_or(GuessedPaths())), config.name);
}

// A column with a role cannot wait for its type.
Status CheckHaveTypes(const arrow::Schema& input, std::string_view role,
                      const std::vector<std::string>& paths) {
  for (const std::string& path : ResolvePaths(input, paths)) {
    const TypePtr type = TypeAtPath(input, path);
    if (type == nullptr || !IsUntyped(*type)) continue;
    return InvalidInput(role, " column ", path,
                        " is null in all of these rows, so it has no type; ",
                        "start with a row that has a value there, or give it a type (--schema)");
  }
  return Status::OK();
}

// Until the input is seen, a dot may lead into a struct or be part of a name.
void AddBothReadings(const std::vector<std::string>& typed, std::vector<std::string>& paths) {
  for (const std::string& path : StoredPaths(typed)) {
    paths.push_back(path);
    if (RootOfPath(path) != path) paths.push_back(StoredName(path));
  }
}

}  // namespace

InputExpectation ExpectFirstInput(const TableOptions& options) {
  InputExpectation expected{.key_paths = StoredPaths(options.key)};
  AddBothReadings(options.key, expected.identity_paths);
  AddBothReadings(options.partition_by, expected.identity_paths);
  AddBothReadings(options.ordering_by, expected.ordering_paths);
  return expected;
}

Result<Snapshot> DesignTable(const Options& options, const std::string& default_name,
                             const arrow::Schema& input) {
  TableConfig config{.name = options.table_name.value_or(default_name),
                     .key = ResolvePaths(input, options.table.key),
                     .ordering = ResolvePaths(input, options.table.ordering_by),
                     .partition = ResolvePaths(input, options.table.partition_by),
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
  if (stored && stored->schema.data->num_fields() > 0) return std::move(*stored);
  const TableOptions& asked = options.table;
  ARROW_RETURN_NOT_OK(
      CheckHaveTypes(input, "key", stored ? stored->config.key : asked.key) &
      CheckHaveTypes(input, "partition", stored ? stored->config.partition : asked.partition_by) &
      CheckHaveTypes(input, "ordering", stored ? stored->config.ordering : asked.ordering_by));
  ARROW_ASSIGN_OR_RAISE(arrow::FieldVector fields, StoredTypedFields(input.fields(), 0));
  const arrow::Schema typed(std::move(fields), input.metadata());
  if (stored) {
    ARROW_ASSIGN_OR_RAISE(stored->schema, DesignSchema(stored->config, typed));
    return std::move(*stored);
  }
  ARROW_ASSIGN_OR_RAISE(Snapshot design, DesignTable(options, default_name, typed));
  ARROW_RETURN_NOT_OK(CheckNoViewKey(design.config));
  return design;
}

Result<std::optional<TableConfig>> CreateTable(Job& job, const TableConfig& config) {
  ARROW_ASSIGN_OR_RAISE(const auto lock, job.Lock());
  ARROW_ASSIGN_OR_RAISE(std::optional<TableConfig> rival, LoadConfig(job.storage()));
  if (rival) return rival;
  ARROW_RETURN_NOT_OK(
      CreateConfig(job.storage(), config, SettingsForNewTable(job.options().table.settings)));
  // Each of its writes will have state, for the deletes that it remembers.
  if (!config.ordering.empty()) ARROW_RETURN_NOT_OK(StartKeepingState(job.storage(), Timeline()));
  return std::nullopt;
}

Status CreateEmptyTable(Job& job, const std::string& default_name, const arrow::Schema& columns) {
  ARROW_ASSIGN_OR_RAISE(std::optional<TableConfig> rival, LoadConfig(job.storage()));
  if (!rival) {
    ARROW_RETURN_NOT_OK(CheckVacant(job.storage()));
    arrow::ArrayVector none;
    for (const auto& field : columns.fields()) {
      ARROW_ASSIGN_OR_RAISE(none.emplace_back(),
                            arrow::MakeArrayOfNull(field->type(), 0, job.context().pool()));
    }
    ColumnFindings findings;
    const auto rows = InTableTerms(
        arrow::RecordBatch::Make(arrow::schema(columns.fields(), columns.metadata()), 0, none),
        ExpectFirstInput(job.options().table), findings);
    ARROW_ASSIGN_OR_RAISE(const Snapshot design,
                          TableForInput(job.options(), {}, default_name, *rows->schema()));
    ARROW_ASSIGN_OR_RAISE(rival, CreateTable(job, design.config));
    if (!rival) findings.Report(*design.schema.data);
  }
  return rival ? InvalidInput("there is a table already; write to it, or choose another place")
               : Status::OK();
}

}  // namespace weir
