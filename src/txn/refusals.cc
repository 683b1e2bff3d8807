#include "txn/refusals.h"

#include "base/text.h"
#include "config/words.h"
#include "hudi/keys/time_folders.h"
#include "hudi/keys/value_text.h"
#include "hudi/log/delete_block.h"
#include "schema/column_names.h"

namespace weir::txn {
namespace {

std::string Show(const std::vector<std::string>& columns) {
  return columns.empty() ? "none" : Join(columns, ",");
}
std::string Show(TableType type) { return WordOf(type); }
std::string Show(int number) { return number == 0 ? "none" : std::to_string(number); }
std::string Show(bool flag) { return flag ? "on" : "off"; }
std::string Show(const std::string& text) { return Quoted(text); }

template <typename T>
Status Match(std::string_view what, const std::optional<T>& asked, const T& stored) {
  if (!asked || *asked == stored) return Status::OK();
  return InvalidInput("the table's ", what, " is ", Show(stored), ", not ", Show(*asked),
                      "; leave the option out, or write to a new table");
}

Status MatchColumns(std::string_view what, const std::vector<std::string>& asked,
                    const std::vector<std::string>& stored) {
  if (asked.empty() || std::ranges::equal(asked, stored, schema::IsSamePath)) return Status::OK();
  return Match(what, std::optional(asked), stored);
}

Status MatchPartitioning(const std::vector<std::string>& asked, const hudi::TableConfig& config) {
  const std::vector<std::string> stored = config.PartitionTerms();
  if (!config.time_partition) return MatchColumns("partitioning", asked, stored);
  const auto is_same = [](const std::string& typed, const std::string& own) {
    const auto one = hudi::PartitionTerm::Parse(typed);
    const auto other = hudi::PartitionTerm::Parse(own);
    return one.grain == other.grain && schema::IsSamePath(one.column, other.column);
  };
  if (asked.empty() || std::ranges::equal(asked, stored, is_same)) return Status::OK();
  return Match("partitioning", std::optional(asked), stored);
}

}  // namespace

Status CheckWritable(const hudi::TableConfig& config) {
  return config.write_refusal.empty() ? Status::OK() : WriteRefusal(config.write_refusal);
}

Status WriteRefusal(std::string_view reason) {
  return Unsupported("Weir will not write to this table: ", reason);
}

bool LookLikeBuckets(const std::vector<scan::FileSlice>& slices) {
  return !slices.empty() && std::ranges::all_of(slices, [](const scan::FileSlice& slice) {
    return hudi::LooksLikeBucketFileId(slice.group.file_id);
  });
}

Status UnknownBuckets() {
  return WriteRefusal(
      Concat("it has a bucket index, whose settings it does not record. Give the Spark job's ",
             kBucketsKey, " (by default 256) with ", Option("buckets"), ", and any ",
             kHashFieldsKey, " with ", HoodieOption()));
}

bool IsView(const hudi::TableConfig& config) {
  return config.key.size() == 1 && config.key[0] == schema::kViewKeyColumn;
}

Status CheckSameShape(const hudi::TableConfig& before, const hudi::TableConfig& now) {
  const auto shape = [](const hudi::TableConfig& c) {
    return std::tie(c.key, c.ordering, c.partition, c.time_partition, c.buckets, c.global_key,
                    c.named_key_parts, c.hive_style_partitions, c.url_encode_partitions);
  };
  if (shape(before) == shape(now)) return Status::OK();
  return Conflict("another writer has created the table with another key, ordering or layout");
}

Status CheckKeyColumns(const scan::Snapshot& snapshot) {
  const hudi::TableConfig& config = snapshot.config;
  for (const std::string& path : config.ordering) {
    const auto type = schema::TypeAtPath(*snapshot.schema.data, path);
    if (!config.merge_on_read() || type == nullptr || type->id() != arrow::Type::DECIMAL128 ||
        ScaleOf(*type) <= hudi::kDeleteDecimalScale)
      continue;
    return Unsupported("the ordering column ", path, " has more decimal places than the ",
                       hudi::kDeleteDecimalScale, " that Hudi's deletes can hold");
  }
  const auto check = [&](const std::string& path, const auto& is_allowed) {
    const auto type = schema::TypeAtPath(*snapshot.schema.data, path);
    if (type != nullptr && is_allowed(*type)) return Status::OK();
    return Unsupported("Weir cannot be sure to spell the key or partition column ", path, " (",
                       type != nullptr ? type->ToString() : "missing", ") as Hudi did");
  };
  for (const std::string& path : config.key) ARROW_RETURN_NOT_OK(check(path, hudi::CanKeyBy));
  for (size_t i = 0; i < config.partition.size(); ++i) {
    ARROW_RETURN_NOT_OK(check(config.partition[i], [&](const arrow::DataType& type) {
      if (config.time_partition && config.time_partition->column == i)
        return hudi::CanPartitionByTime(type);
      // Whether a timestamp is read as a time or as a number is for the stored rows to say.
      if (const hudi::TimeFolders* folders = config.TimeFoldersOf(i))
        return folders->CanRead(type) || type.id() == arrow::Type::TIMESTAMP;
      return config.created_by_weir ? hudi::CanPartitionBy(type) : hudi::CanKeyBy(type);
    }));
  }
  return Status::OK();
}

Status CheckOwnConventions(const Options& options, const hudi::TableConfig& config,
                           const arrow::Schema& columns) {
  for (const auto& [key, value] : options.conventions) {
    const bool holds_anyway = key == kOtherWritersKey || key == kSparkZoneKey ||
                              key == kIndexTypeKey ||
                              (key == kHashFieldsKey && value == Join(config.key, ",")) ||
                              (key == kSlashedDatesKey && value == "false") ||
                              (key == kTimestampTextKey &&
                               (value == "false" || !hudi::SpellsTimestamps(config, columns)));
    if (holds_anyway) continue;
    return Unsupported("Weir takes the option ", key, "=", value,
                       " only for a table that Spark has created so; leave it out");
  }
  return Status::OK();
}

Status CheckOptionsMatch(const Options& options, const hudi::TableConfig& config) {
  const TableOptions& asked = options.table;
  Status status =
      MatchColumns("key", asked.key, config.key) & MatchPartitioning(asked.partition_by, config) &
      Match("type", asked.table_type, config.type) &
      Match("version", asked.table_version, config.version) &
      Match("number of buckets", asked.buckets, config.buckets.value_or(0)) &
      Match("global key", asked.global_key ? std::optional(true) : std::nullopt,
            config.global_key) &
      Match("name", options.table_name, config.name) &
      Match("event-time ordering", options.event_time_ordering, !config.ordering.empty());
  if (options.conventions.contains(kIndexTypeKey)) {  // Only a local index is a convention.
    status &= Match("global key", std::optional(false), config.global_key) &
              Match("number of buckets", std::optional(0), config.buckets.value_or(0));
  }
  if (options.event_time_ordering != false) {
    status &= MatchColumns("ordering", asked.ordering_by, config.ordering);
  }
  return status &
         Match("Hive-style partitioning", options.hive_style_partitions,
               config.hive_style_partitions) &
         Match("partition path encoding", options.url_encode_partitions,
               config.url_encode_partitions);
}

Status CheckVacant(Storage& storage) {
  ARROW_ASSIGN_OR_RAISE(const auto entries, storage.List(""));
  for (const FileEntry& entry : entries) {
    const bool is_hidden =
        entry.name.starts_with('.') && entry.name != hudi::kPartitionMetadataFile;
    if (is_hidden || entry.name == "lost+found") continue;
    return InvalidInput("the folder is not a Hudi table, and not empty either (it holds ",
                        Quoted(entry.name), "); choose a new or empty one");
  }
  return Status::OK();
}

Result<std::optional<scan::Snapshot>> LoadUnlessVacant(const Context& context) {
  ARROW_ASSIGN_OR_RAISE(std::optional<scan::Snapshot> stored, scan::Snapshot::Load(context));
  const Status vacancy = stored ? Status::OK() : CheckVacant(*context.storage);
  // What is in the folder may be the table of a rival.
  if (!vacancy.ok()) ARROW_RETURN_NOT_OK(scan::Snapshot::Load(context).Value(&stored));
  if (!stored) ARROW_RETURN_NOT_OK(At(context.storage->Describe(""), vacancy));
  return stored;
}

Status CheckNoViewKey(const hudi::TableConfig& config) {
  if (!IsView(config)) return Status::OK();
  return InvalidInput(schema::kViewKeyColumn,
                      " is the key only of views; rename it, or choose another");
}

}  // namespace weir::txn
