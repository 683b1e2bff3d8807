#include <arrow/type.h>

#include "base/text.h"
#include "write/attempt.h"

namespace weir::write {

std::vector<ColumnChange> ColumnChangesBetween(const arrow::Schema& before,
                                               const arrow::Schema& after) {
  std::vector<ColumnChange> changes;
  if (before.num_fields() == 0) return changes;
  for (const auto& field : after.fields()) {
    const auto earlier = before.GetFieldByName(field->name());
    if (earlier == nullptr || !earlier->type()->Equals(field->type()))
      changes.push_back({field->name(), earlier ? earlier->type() : nullptr, field->type()});
  }
  for (const auto& field : before.fields()) {
    if (after.GetFieldIndex(field->name()) < 0)
      changes.push_back({field->name(), field->type(), nullptr});
  }
  return changes;
}

std::vector<std::string> NotesOnNewTable(const hudi::TableConfig& config) {
  std::vector<std::string> outside_key = config.partition;
  std::erase_if(outside_key,
                [&](const std::string& path) { return std::ranges::count(config.key, path) > 0; });
  if (config.global_key || outside_key.empty()) return {};
  return {Concat("the key ", Join(config.key, ", "),
                 " holds only within a partition, so a row whose ", Join(outside_key, " or "),
                 " changes becomes a second row; to have it move, ", "create the table with ",
                 Option("global_key"), config.buckets ? " and no buckets" : "")};
}

}  // namespace weir::write
