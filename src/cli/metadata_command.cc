#include "cli/commands.h"
#include "cli/terminal.h"
#include "front_end.h"

namespace weir::cli {
namespace {

std::string WhatIsLost(const std::string& partition) {
  if (partition == "files") return "the list of files: readers list storage instead";
  if (partition.ends_with("_stats")) return "statistics: queries skip fewer files";
  if (partition == "bloom_filters") return "Bloom filters: Spark reads them from the files instead";
  if (partition == "record_index")
    return "the record index: a Spark job that has it enabled rebuilds it from every key of the "
           "table, "
           "and Weir then refuses again; turn it off there first";
  return "an index: queries lose it until CREATE INDEX rebuilds it from every row of the table";
}

}  // namespace

Status RunDropMetadata(const Table& table, const Invocation& call) {
  ServiceOptions trial = call.service;
  trial.dry_run = true;
  ARROW_ASSIGN_OR_RAISE(std::vector<std::string> partitions, table.DropMetadata(trial));
  if (!call.service.dry_run) {
    if (!call.yes && !partitions.empty()) {
      for (const std::string& name : partitions)
        PrintMessage(Concat(name, " is ", WhatIsLost(name)));
      ARROW_RETURN_NOT_OK(
          Confirm(Concat("this will drop ", Join(partitions, ", "),
                         "; no row is lost, but no Spark job may be writing meanwhile")));
    }
    ARROW_ASSIGN_OR_RAISE(partitions, table.DropMetadata(call.service));
  }
  if (call.json) {
    PrintReport(JsonLine({{"dropped", partitions}, {"dry_run", call.service.dry_run}}));
  } else if (!call.quiet) {
    if (partitions.empty()) PrintReport("Nothing to drop");
    for (const std::string& name : partitions)
      PrintReport(
          Concat(call.service.dry_run ? "Would drop " : "Dropped ", name, ", ", WhatIsLost(name)));
  }
  return Status::OK();
}

}  // namespace weir::cli
