#include <iostream>

#include "base/text.h"
#include "cli/commands/commands.h"
#include "cli/output/reports.h"
#include "cli/output/terminal.h"

namespace weir::cli {

Status RunConfig(const Table& table, const Invocation& call) {
  const bool changes = !call.changed_settings.empty();
  if (changes) ARROW_RETURN_NOT_OK(table.ChangeSettings(call.changed_settings));
  ARROW_ASSIGN_OR_RAISE(const auto settings, table.Settings());
  Json object = Json::object();
  std::vector<Cells> rows = {{"option", "value", "from"}};
  for (const TableSetting& setting : settings) {
    object[setting.key] = {{"value", setting.value}, {"stored", setting.is_stored}};
    if (!changes || setting.is_stored || call.changed_settings.contains(setting.key)) {
      rows.push_back({setting.key, setting.value, setting.is_stored ? "table" : "default"});
    }
  }
  const std::string text =
      call.json ? api::JsonLine(object) + '\n' : ColumnLayout().Format(std::move(rows));
  if (!changes) {
    std::cout << text;
    return FlushOutput();
  }
  if (call.quiet && !call.json) return Status::OK();
  for (const std::string& line : Split(Trim(text), '\n')) {
    if (!PrintReport(line)) break;
  }
  return Status::OK();
}

}  // namespace weir::cli
