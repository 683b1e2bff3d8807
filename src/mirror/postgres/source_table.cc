#include "mirror/postgres/source_table.h"

#include <algorithm>

namespace weir::mirror {
namespace {

// Empty if the column's stored values are what they were.
std::string ChangeOfColumn(const SourceColumn& before, const SourceTable& table) {
  const auto after = std::ranges::find(table.columns, before.number, &SourceColumn::number);
  if (after == table.columns.end()) return "was dropped";
  if (after->name != before.name) return "was renamed";
  return after->Takes(before.type, before.modifier) ? "" : "has another type";
}

bool HasAlteredColumn(const SourceTable& before, const SourceTable& after) {
  return !std::ranges::equal(before.columns, after.columns, {}, &SourceColumn::version,
                             &SourceColumn::version);
}

std::string ReasonToCopy(const SourceTable& before, const SourceTable& after) {
  if (before.oid != after.oid) return "another table has taken its name";
  if (before.membership != after.membership) return "it has been out of the publication";
  for (const SourceColumn& column : before.columns) {
    if (const std::string change = ChangeOfColumn(column, after); !change.empty())
      return Concat("column ", column.name, " ", change);
  }
  for (const auto& [type, labels] : before.labels) {
    const auto now = after.labels.find(type);
    if (now == after.labels.end() || std::ranges::mismatch(labels, now->second).in1 != labels.end())
      return "the type of a column was altered";
  }
  for (size_t i = before.columns.size(); i < after.columns.size(); ++i) {
    if (after.columns[i].fills_old_rows)
      return Concat("column ", after.columns[i].name, " was added with a default");
  }
  // The log has only names, and so would pass a column that came and went for a later one.
  if (after.columns_ever - before.columns_ever !=
      std::ssize(after.columns) - std::ssize(before.columns))
    return "its columns have changed";
  if (before.key != after.key) return "its key has changed";
  const bool keeps_leaves = std::ranges::all_of(
      before.leaves, [&](const Leaf& leaf) { return std::ranges::count(after.leaves, leaf) > 0; });
  if (keeps_leaves) return "";
  if (after.is_partitioned) return "a partition was detached, dropped, truncated or rewritten";
  // A TRUNCATE is in the log, and a VACUUM FULL changes no value. Neither touches a column.
  return HasAlteredColumn(before, after) ? "an ALTER TABLE has rewritten its rows" : "";
}

}  // namespace

bool SourceColumn::Takes(Oid other_type, int32_t other_modifier) const {
  const auto is_text = [](Oid oid) { return oid == kTextOid || oid == kVarcharOid; };
  return (is_text(type) && is_text(other_type)) ||
         (type == other_type && modifier == other_modifier);
}

bool SourceTable::IsKey(const SourceColumn& column) const {
  return std::ranges::count(key, column.number) > 0;
}

Drift Drift::Between(const SourceTable& before, const SourceTable& after) {
  Drift drift{ReasonToCopy(before, after)};
  if (!after.is_partitioned || !drift.reason_to_copy.empty()) return drift;
  std::ranges::copy_if(after.leaves, std::back_inserter(drift.new_leaves), [&](const Leaf& leaf) {
    return !leaf.is_born && std::ranges::count(before.leaves, leaf) == 0;
  });
  return drift;
}

bool IsStoredAlike(const SourceTable& before, const SourceTable& after) {
  const Drift drift = Drift::Between(before, after);
  return drift.reason_to_copy.empty() && (after.is_partitioned || before.leaves == after.leaves);
}

}  // namespace weir::mirror
