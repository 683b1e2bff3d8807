#include "table/reports.h"

namespace weir {

Report WriteToJson(const WriteResult& result, double seconds) {
  Report services = Report::array();
  for (const ServiceResult& service : result.services) services.push_back(ServiceToJson(service));
  return {{"instant", OrNull(result.instant)},
          {"completion_time", OrNull(result.completion_time)},
          {"input_rows", result.input_rows},
          {"inserted", OrNull(result.inserted)},
          {"updated", OrNull(result.updated)},
          {"deleted", OrNull(result.deleted)},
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

Report RefreshToJson(const RefreshResult& result, double seconds) {
  Report report = WriteToJson(result.write, seconds);
  for (const char* unused : {"input_rows", "updated", "repeated", "file_groups_replaced"})
    report.erase(unused);
  report.update({{"rebuilt", result.rebuilt},
                 {"reason", OrNull(result.reason)},
                 {"source_rows", result.source_rows},
                 {"state_bytes_written", result.state_bytes_written}});
  return report;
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

std::string JsonLine(const Report& report) {
  return report.dump(-1, ' ', /*ensure_ascii=*/true, Report::error_handler_t::replace);
}

}  // namespace weir
