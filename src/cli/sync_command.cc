#include <array>
#include <iostream>

#include "cli/commands.h"
#include "cli/sync_report.h"
#include "cli/terminal.h"
#include "front_end.h"

namespace weir::cli {
namespace {

struct PartitionList {
  const char* verb;
  const char* participle;
  std::vector<std::string> SyncedTable::* names;
};
constexpr std::array<PartitionList, 4> kPartitionLists = {
    {{"add", "added", &SyncedTable::added},
     {"move", "moved", &SyncedTable::moved},
     {"touch", "touched", &SyncedTable::touched},
     {"drop", "dropped", &SyncedTable::dropped}}};

// Such as "created, 3 partitions added". Empty if nothing changed.
std::string DescribeSync(const SyncedTable& table) {
  std::vector<std::string> deeds;
  if (table.created) deeds.emplace_back("created");
  if (!table.altered.empty()) deeds.push_back(Join(table.altered, " and ") + " altered");
  for (const PartitionList& list : kPartitionLists) {
    const int64_t count = std::ssize(table.*list.names);
    if (count > 0) deeds.push_back(Concat(Counted(count, "partition"), " ", list.participle));
  }
  return Join(deeds, ", ");
}

void PrintPlan(const SyncedTable& table) {
  const auto print = [&](const std::string& step) {
    std::cout << table.name << ": " << Printable(step) << '\n';
  };
  if (DescribeSync(table).empty()) print("nothing to change");
  if (table.created) print("create");
  if (!table.altered.empty()) print("alter " + Join(table.altered, ", "));
  for (const PartitionList& list : kPartitionLists) {
    for (const std::string& name : table.*list.names) print(Concat(list.verb, " ", name));
  }
}

}  // namespace

std::string SyncSummary(const std::vector<SyncedTable>& tables) {
  std::vector<std::string> names(tables.size());
  std::ranges::transform(tables, names.begin(), &SyncedTable::name);
  return names.empty() ? "" : "; synced " + Join(names, ", ");
}

Status RunSync(const Table& table, const Invocation& call) {
  ARROW_ASSIGN_OR_RAISE(const std::vector<SyncedTable> synced, Sync(table, call.sync));
  std::ostream& out = call.sync.script == "-" ? std::cerr : std::cout;
  if (call.json) {
    PrintJson({{"dry_run", call.sync.dry_run}, {"synced", SyncToJson(synced)}}, out);
  } else if (call.sync.dry_run) {
    std::ranges::for_each(synced, PrintPlan);
  } else if (!call.quiet) {
    for (const SyncedTable& each : synced) {
      const std::string deeds = DescribeSync(each);
      out << (call.sync.script.empty() ? "Synced " : "Scripted ") << each.name << ": "
          << (deeds.empty() ? "nothing to change" : deeds) << '\n';
    }
  }
  return FlushOutput();
}

}  // namespace weir::cli
