#include "api/reports.h"

#include <arrow/type.h>

#include "config/words.h"

namespace weir::api {
namespace {

Report ColumnChangesToJson(const std::vector<ColumnChange>& changes) {
  const auto name_of = [](const auto& type) { return type ? Report(type->ToString()) : Report(); };
  Report all = Report::array();
  for (const auto& [name, before, after] : changes)
    all.push_back({{"name", name}, {"before", name_of(before)}, {"after", name_of(after)}});
  return all;
}

}  // namespace

Report WriteToJson(const WriteResult& result, double seconds) {
  Report services = Report::array();
  for (const ServiceResult& service : result.services) services.push_back(ServiceToJson(service));
  return {{"instant", OrNull(result.instant)},
          {"completion_time", OrNull(result.completion_time)},
          {"input_rows", result.input_rows},
          {"bad_rows", result.bad_rows},
          {"inserted", OrNull(result.inserted)},
          {"updated", OrNull(result.updated)},
          {"deleted", OrNull(result.deleted)},
          {"skipped", result.skipped},
          {"column_changes", ColumnChangesToJson(result.column_changes)},
          {"notes", result.notes},
          {"file_groups_replaced", result.file_groups_replaced},
          {"repeated", result.repeated},
          {"retries", result.retries},
          {"services", services},
          {"synced", SyncToJson(result.synced)},
          {"service_error", OrNull(result.service_error.message())},
          {"files_written", result.files_written},
          {"bytes_written", result.bytes_written},
          {"spilled_bytes", result.spilled_bytes},
          {"peak_memory_bytes", result.peak_memory_bytes},
          {"seconds", seconds}};
}

Report ServiceToJson(const ServiceResult& result) {
  return {{"service", result.service},
          {"instant", OrNull(result.instant)},
          {"file_groups", result.file_groups},
          {"files_written", result.files_written},
          {"bytes_written", result.bytes_written},
          {"files_deleted", result.files_deleted},
          {"bytes_deleted", result.bytes_deleted},
          {"instants", result.instants},
          {"obstacles", result.obstacles}};
}

Report SyncToJson(const std::vector<SyncedTable>& tables) {
  Report all = Report::array();
  for (const SyncedTable& table : tables) {
    all.push_back({{"name", table.name},
                   {"created", table.created},
                   {"altered", table.altered},
                   {"full", table.full},
                   {"added", table.added},
                   {"moved", table.moved},
                   {"touched", table.touched},
                   {"dropped", table.dropped}});
  }
  return all;
}

Report SavepointToJson(const SavepointInfo& savepoint) {
  return {
      {"instant", savepoint.instant}, {"files", savepoint.files}, {"comment", savepoint.comment}};
}

Report CheckToJson(const CheckResult& result) {
  Report faults = Report::array();
  for (const CheckResult::Fault& fault : result.faults)
    faults.push_back({{"kind", fault.kind}, {"path", fault.path}, {"message", fault.message}});
  return {{"faults", faults}, {"files", result.files}, {"rows", result.rows}};
}

Report EntryToJson(const TimelineEntry& entry) {
  return {{"instant", entry.instant},
          {"action", entry.action},
          {"state", entry.state},
          {"completion_time", OrNull(entry.completion_time)},
          {"operation", OrNull(entry.operation)}};
}

Report InfoToJson(const TableInfo& info) {
  Report columns = Report::array();
  for (const auto& field : info.schema->fields()) {
    columns.push_back({{"name", field->name()}, {"type", field->type()->ToString()}});
  }
  return {{"name", info.name},
          {"table_type", WordOf(info.table_type)},
          {"table_version", info.table_version},
          {"key", info.key},
          {"ordering_by", info.ordering_by},
          {"partition_by", info.partition_by},
          {"buckets", OrNull(info.buckets)},
          {"global_key", info.global_key},
          {"last_commit", OrNull(info.last_commit)},
          {"partitions", info.partitions},
          {"base_files", info.base_files},
          {"base_bytes", info.base_bytes},
          {"log_files", info.log_files},
          {"log_bytes", info.log_bytes},
          {"rows", OrNull(info.rows)},
          {"base_rows", OrNull(info.base_rows)},
          {"groups_with_logs", info.groups_with_logs},
          {"small_groups", info.small_groups},
          {"commits_until_compaction", OrNull(info.commits_until_compaction)},
          {"columns", columns}};
}

Report SliceToJson(const FileSliceInfo& slice) {
  const auto file = [](const FileSliceInfo::File& f) {
    return Report{{"path", f.path}, {"bytes", f.bytes}};
  };
  Report logs = Report::array();
  for (const FileSliceInfo::File& log : slice.logs) logs.push_back(file(log));
  return {{"partition", slice.partition},
          {"file_id", slice.file_id},
          {"base", slice.base ? file(*slice.base) : Report()},
          {"logs", logs}};
}

std::string JsonLine(const Report& report) {
  return report.dump(-1, ' ', /*ensure_ascii=*/true, Report::error_handler_t::replace);
}

Result<Report> RunServiceNamed(const Table& table, const std::string& name,
                               const ServiceOptions& options) {
  const std::map<std::string, decltype(&Table::Compact)> services = {{"compact", &Table::Compact},
                                                                     {"clean", &Table::Clean},
                                                                     {"archive", &Table::Archive},
                                                                     {"cluster", &Table::Cluster},
                                                                     {"purge", &Table::Purge}};
  return AsReport((table.*services.at(name))(options), ServiceToJson);
}

}  // namespace weir::api
