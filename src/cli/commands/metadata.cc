#include "api/reports.h"
#include "base/text.h"
#include "cli/commands/commands.h"
#include "cli/output/terminal.h"

namespace weir::cli {
namespace {

std::string WhatIsLost(const std::string& partition) {
  if (partition == "files") return "readers list storage until Spark's next write rebuilds it";
  if (partition.ends_with("_stats")) return "queries skip fewer files until Spark rebuilds it";
  if (partition == "bloom_filters") return "Spark reads them from the files instead";
  if (partition == "record_index") {
    return "a Spark job that enables it rebuilds it from every key of the table, and Weir then "
           "refuses again. If it was global, give Spark hoodie.index.type=GLOBAL_SIMPLE instead; "
           "Weir keeps the keys global by itself";
  }
  return "queries lose this index until CREATE INDEX rebuilds it from every row of the table";
}

}  // namespace

Status RunDropMetadata(const Table& table, const Invocation& call) {
  ServiceOptions trial = call.service;
  trial.dry_run = true;
  ARROW_ASSIGN_OR_RAISE(std::vector<std::string> partitions, table.DropMetadata(trial));
  if (!call.service.dry_run) {
    if (!call.yes && !partitions.empty()) {
      for (const std::string& name : partitions) PrintMessage(Concat(name, ": ", WhatIsLost(name)));
      ARROW_RETURN_NOT_OK(
          Confirm(Concat("this will drop ", Join(partitions, ", "),
                         "; no row is lost, but no Spark job may be writing meanwhile")));
    }
    ARROW_ASSIGN_OR_RAISE(partitions, table.DropMetadata(call.service));
  }
  if (call.json) {
    PrintReport(api::JsonLine({{"dropped", partitions}, {"dry_run", call.service.dry_run}}));
  } else if (!call.quiet) {
    if (partitions.empty()) PrintReport("Nothing to drop");
    for (const std::string& name : partitions)
      PrintReport(
          Concat(call.service.dry_run ? "Would drop " : "Dropped ", name, ": ", WhatIsLost(name)));
  }
  return Status::OK();
}

}  // namespace weir::cli
