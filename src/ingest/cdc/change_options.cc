#include "ingest/cdc/change_merger.h"
#include "ingest/cdc/debezium.h"
#include "schema/column_names.h"

namespace weir::ingest {

bool KeyLacksPartition(const std::vector<std::string>& key,
                       const std::vector<std::string>& partition) {
  return std::ranges::any_of(
      partition, [&](const std::string& path) { return std::ranges::count(key, path) == 0; });
}

Result<TableOptions> OptionsForChanges(TableOptions given,
                                       const std::optional<scan::Snapshot>& stored,
                                       const IngestOptions& options) {
  if (!options.write.update_columns.empty())
    return InvalidInput(Option("update_columns"),
                        " does not go with a stream of changes; leave it out");
  if (stored && stored->config.key.empty())
    return InvalidInput("the table has no key, so a change cannot say which row it means; ",
                        "let ingest create a new one, with ", Option("key"));
  const std::vector<std::string> key = stored ? stored->config.key : schema::StoredPaths(given.key);
  // A delete may have only the key, and an update does not say where its row was.
  const bool must_search = KeyLacksPartition(
      key, stored ? stored->config.partition
                  : schema::StoredPaths(hudi::PartitionColumns(given.partition_by)));
  if (must_search && (stored ? !stored->config.global_key : given.buckets.has_value())) {
    return InvalidInput(
        "changes may move a row to another partition, or name it by its key alone, so the table "
        "needs a global key, ",
        "which does not go with buckets; let ingest create a new one",
        !stored ? " without " + Option("buckets")
        : stored->config.created_by_weir
            ? ""
            : ", or give " + Option("global_key") + " if Spark has a global index");
  }
  given.global_key |= must_search;
  if (options.envelope != Envelope::kDebezium) {
    if (options.remember_deletes > std::chrono::seconds() &&
        (stored ? stored->config.ordering : given.ordering_by).empty()) {
      return InvalidInput("without an ordering column (", Option("ordering_by"),
                          "), no change is older than a ", "delete; leave out ",
                          Option("remember_deletes"));
    }
    return given;
  }
  const std::vector<std::string> by_position = {kPositionColumn};
  if (stored && stored->config.ordering != by_position) {
    return InvalidInput(
        "Debezium's events are ordered by their place in the log, and this table is not ordered "
        "by ",
        kPositionColumn, "; let ingest create a new one");
  }
  if (!given.ordering_by.empty() && given.ordering_by != by_position)
    return InvalidInput("Debezium's events are ordered by their place in the log; leave out ",
                        Option("ordering_by"));
  given.ordering_by = by_position;
  return given;
}

}  // namespace weir::ingest
