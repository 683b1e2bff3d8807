#include "write/adoption.h"

#include "base/log.h"
#include "base/text.h"
#include "format/config_files.h"
#include "format/metadata_table.h"
#include "scan/table_listing.h"
#include "write/metadata_upkeep.h"
#include "write/spark_zone.h"
#include "write/stored_spelling.h"
#include "write/write_gate.h"

namespace weir {
namespace {

// The table version at which the conventions were found to fit its rows.
constexpr const char* kCheckedKey = "weir.checked.table.version";

Status OtherWritersUnknown(const Storage& storage) {
  return InvalidInput(
      "Weir did not create this table, and by default Spark takes no lock and rolls back any write "
      "that it finds unfinished. Say once how its other writers behave: `--other-writers none` if "
      "none runs while Weir does, or `--other-writers locked` if each has these settings: "
      "hoodie.write.concurrency.mode=OPTIMISTIC_CONCURRENCY_CONTROL "
      "hoodie.cleaner.policy.failed.writes=LAZY "
      "hoodie.write.lock.provider=org.apache.hudi.client.transaction.lock.",
      storage.is_object_store()
          ? "StorageBasedLockProvider "
          : "FileSystemBasedLockProvider hoodie.write.lock.filesystem.expire=5 ",
      "hoodie.metadata.index.column.stats.enable=false "
      "hoodie.metadata.index.partition.stats.enable=false (docs/sharing.md). The table remembers "
      "the answer, as the option ",
      kOtherWritersKey);
}

// Hudi's own properties come before ours, so a difference is one from those.
Status CheckConventionsMatch(const Options& options, const TableConfig& config) {
  for (const auto& [key, value] : options.conventions) {
    const std::string recorded = PropertyOr(*config.properties, key);
    if (ToLower(recorded) == ToLower(value)) continue;
    return InvalidInput("the table's ", key, " is ", Quoted(recorded), ", not ", Quoted(value),
                        "; leave the option out");
  }
  return Status::OK();
}

Status CheckKindOfBuckets(Storage& storage, const TableConfig& config,
                          const std::vector<FileSlice>& slices) {
  constexpr const char* kFolder = ".hoodie/.bucket_index";
  ARROW_ASSIGN_OR_RAISE(const auto kinds, storage.List(kFolder));
  for (const FileEntry& kind : kinds) {
    ARROW_ASSIGN_OR_RAISE(const auto entries, storage.List(JoinPath(kFolder, kind.name)));
    if (!entries.empty())
      return WriteRefusal(
          "its bucket index uses consistent hashing, or a number for each partition");
  }
  for (const FileSlice& slice : slices) {
    const std::string& id = slice.group.file_id;
    if (id.ends_with("-0000-0000-0000-000000000000-0"))
      return WriteRefusal("it has the buckets of non-blocking concurrency control");
    const std::optional<int> bucket = BucketOfFileId(id);
    if (!config.buckets || (bucket && *bucket < *config.buckets)) continue;
    return InvalidInput("the file group ", JoinPath(slice.group.partition, id), " does not fit ",
                        *config.buckets,
                        " buckets; give the Spark job's number, or none if it has no bucket index");
  }
  return !config.buckets && LookLikeBuckets(slices) ? UnknownBuckets() : Status::OK();
}

// What a table without rows cannot show.
Status CheckNothingIsOpen(const Snapshot& snapshot) {
  const TableConfig& config = snapshot.config;
  if (config.properties->contains(kTimestampTextKey) || config.properties->contains(kSqlPathsKey) ||
      !SpellsTimestamps(config, *snapshot.schema.data)) {
    return Status::OK();
  }
  return WriteRefusal(Concat(
      "Spark has several ways to spell a timestamp in a key or a path, and there is no row to ",
      "tell by. Write one with Spark first, or give --set ", kTimestampTextKey,
      "=true or =false as its job has it, and for Spark SQL ", kSqlPathsKey, "=true"));
}

// Adds to `conventions` what the table's files and rows show.
Status CheckAgainstFiles(const Job& job, const Snapshot& snapshot, Conventions& conventions) {
  ARROW_ASSIGN_OR_RAISE(const std::vector<FileSlice> slices, ListTable(job.context(), snapshot));
  ARROW_RETURN_NOT_OK(CheckKindOfBuckets(job.storage(), snapshot.config, slices));
  if (snapshot.config.has_metadata_table)
    ARROW_RETURN_NOT_OK(WithMetadataRemedy(
        MetadataTable::Load(job.context(), snapshot.config, snapshot.timeline).status()));
  ARROW_ASSIGN_OR_RAISE(std::optional<Conventions> learnt,
                        LearnSpelling(job.context(), snapshot, slices));
  conventions.erase(kCheckedKey);
  if (!learnt) return CheckNothingIsOpen(snapshot);
  conventions.merge(*learnt);
  conventions[kCheckedKey] = Concat(snapshot.config.version);
  return Status::OK();
}

Status CheckAdoptable(const Job& job, const Snapshot& snapshot) {
  ARROW_RETURN_NOT_OK(CheckWritable(snapshot.config));
  ARROW_RETURN_NOT_OK(CheckOptionsMatch(job.options(), snapshot.config));
  ARROW_RETURN_NOT_OK(CheckConventionsMatch(job.options(), snapshot.config));
  if (snapshot.schema.data->num_fields() > 0) ARROW_RETURN_NOT_OK(CheckKeyColumns(snapshot));
  ARROW_RETURN_NOT_OK(CheckNoIndexIsBeingBuilt(snapshot.config, snapshot.timeline));
  return CheckSparkZone(snapshot, job.context().clock->Now());
}

void WarnOfWhatIsUnseen(const Snapshot& snapshot, bool has_rows) {
  const TableConfig& config = snapshot.config;
  if (!has_rows && !config.buckets && snapshot.timeline.Commits().empty()) {
    Log(LogLevel::kWarning,
        "an empty table does not show whether Spark gives it a bucket index; if it "
        "does, it will fail on files that were written without --buckets");
  }
  if (!config.ordering.empty() && !RecordsMergeRule(*config.properties)) {
    Log(LogLevel::kWarning,
        Concat("the table does not record its payload class, so the row with the greater ",
               config.ordering[0],
               " wins, also against a delete, whereas by default Hudi 0.15 lets the later write "
               "win; say which once, with --set ",
               kMergeModeKey, "=COMMIT_TIME_ORDERING or =EVENT_TIME_ORDERING"));
  }
}

// Returns what the table is to remember.
Result<Conventions> SettleConventions(Job& job, const Conventions& remembered, bool dry_run) {
  const auto load = [&]() -> Result<Snapshot> {
    ARROW_ASSIGN_OR_RAISE(std::optional<Snapshot> snapshot, Snapshot::Load(job.context()));
    if (!snapshot) return NoSuchTable(job.storage());
    ARROW_RETURN_NOT_OK(CheckAdoptable(job, *snapshot));
    return std::move(*snapshot);
  };
  ARROW_ASSIGN_OR_RAISE(Snapshot snapshot, load());
  Conventions conventions = SuppliedConventions(job.options());
  conventions.insert(remembered.begin(), remembered.end());
  if (conventions != remembered ||
      PropertyOr(remembered, kCheckedKey) != Concat(snapshot.config.version)) {
    ARROW_RETURN_NOT_OK(CheckAgainstFiles(job, snapshot, conventions));
    job.Assume(conventions);
    ARROW_ASSIGN_OR_RAISE(snapshot, load());
  }
  if (snapshot.looks_bucketed && !snapshot.config.buckets) return UnknownBuckets();
  if (snapshot.config.lacks_key_encoding) {
    return WriteRefusal(
        Concat("Hudi's releases spell its one-field complex key differently, and it has no row to "
               "tell by. Give ",
               "--set ", kComplexEncodingKey,
               "=VALUE_ONLY for Hudi 0.14.1 to 1.0.2, and otherwise =FIELD_PREFIXED"));
  }
  if (dry_run || conventions.contains(kOtherWritersKey)) {
    WarnOfGuessedZone(snapshot, job.context().clock->Now(), !remembered.contains(kOtherWritersKey));
    WarnOfWhatIsUnseen(snapshot, conventions.contains(kCheckedKey));
  }
  return conventions;
}

}  // namespace

Status Adopt(Job& job, bool dry_run) {
  Storage& storage = job.storage();
  ARROW_ASSIGN_OR_RAISE(const Conventions remembered, ReadConventions(storage));
  ARROW_ASSIGN_OR_RAISE(const Conventions settled,
                        At(storage.Describe(""), SettleConventions(job, remembered, dry_run)));
  if (dry_run && !settled.contains(kOtherWritersKey))
    Log(LogLevel::kInfo, "Weir did not create this table, so the real run needs --other-writers");
  if (dry_run) return Status::OK();
  if (!settled.contains(kOtherWritersKey))
    return At(storage.Describe(""), OtherWritersUnknown(storage));
  if (settled == remembered) return Status::OK();
  ARROW_ASSIGN_OR_RAISE(const auto lock, job.Lock());
  return WriteConventions(storage, settled);
}

Status NoteOtherWriters(Job& job, const TableConfig& config, bool dry_run) {
  const std::string given = PropertyOr(job.options().conventions, kOtherWritersKey);
  if (dry_run || !config.created_by_weir || given.empty() ||
      (given == "locked") == config.is_beside_spark)
    return Status::OK();
  ARROW_ASSIGN_OR_RAISE(const auto lock, job.Lock());
  return WriteOwnOtherWriters(job.storage(), given);
}

Result<Conventions> ListConventions(Storage& storage) {
  ARROW_ASSIGN_OR_RAISE(Conventions conventions, ReadConventions(storage));
  conventions.erase(kCheckedKey);
  return conventions;
}

Status ForgetConventions(Storage& storage, const std::vector<std::string>& keys) {
  ARROW_ASSIGN_OR_RAISE(Conventions conventions, ListConventions(storage));
  for (const std::string& key : keys) {
    if (conventions.erase(key) > 0 && key == kBucketsKey) conventions.erase(kIndexTypeKey);
  }
  return WriteConventions(storage, conventions);
}

}  // namespace weir
