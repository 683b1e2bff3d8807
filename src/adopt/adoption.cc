#include "adopt/adoption.h"

#include "adopt/open_questions.h"
#include "adopt/spark_zone.h"
#include "base/log.h"
#include "base/text.h"
#include "hudi/keys/value_text.h"
#include "hudi/metadata/metadata_table.h"
#include "hudi/properties/config_files.h"
#include "metadata/upkeep.h"
#include "scan/table_listing.h"
#include "txn/refusals.h"

namespace weir::adopt {
namespace {

Status OtherWritersUnknown(const Storage& storage, const scan::Snapshot& snapshot) {
  const std::string open = HowToSettleAll(snapshot);
  return InvalidInput(
      "Weir did not create this table, and by default Spark takes no lock and rolls back any write "
      "that it finds unfinished. Say once how its other writers behave: ",
      Option("other_writers", "none"), " if none runs while Weir does, or ",
      Option("other_writers", "locked"),
      " if each has these settings: hoodie.write.concurrency.mode=OPTIMISTIC_CONCURRENCY_CONTROL "
      "hoodie.cleaner.policy.failed.writes=LAZY "
      "hoodie.write.lock.provider=org.apache.hudi.client.transaction.lock.",
      storage.is_object_store()
          ? "StorageBasedLockProvider "
          : "FileSystemBasedLockProvider hoodie.write.lock.filesystem.expire=5 ",
      "hoodie.metadata.index.column.stats.enable=false "
      "hoodie.metadata.index.partition.stats.enable=false (docs/reference/sharing.md). The table "
      "remembers the answer, as the option ",
      kOtherWritersKey,
      open.empty() ? ""
                   : ". A write also stops to ask when its result depends on something else that "
                     "the table does not record. To settle all at once, add ",
      open);
}

// Hudi's own properties come before ours, so a difference is one from those.
Status CheckConventionsMatch(const Options& options, const hudi::TableConfig& config) {
  for (const auto& [key, value] : options.conventions) {
    const std::string recorded = hudi::PropertyOr(*config.properties, key);
    // CheckOptionsMatch compares what an index means, whatever its name.
    if (key == kIndexTypeKey || ToLower(recorded) == ToLower(value)) continue;
    return InvalidInput("the table's ", key, " is ", Quoted(recorded), ", not ", Quoted(value),
                        "; leave the option out");
  }
  return Status::OK();
}

Status CheckKindOfBuckets(Storage& storage, const hudi::TableConfig& config,
                          const std::vector<scan::FileSlice>& slices) {
  constexpr const char* kFolder = ".hoodie/.bucket_index";
  ARROW_ASSIGN_OR_RAISE(const auto kinds, storage.List(kFolder));
  for (const FileEntry& kind : kinds) {
    ARROW_ASSIGN_OR_RAISE(const auto entries, storage.List(JoinPath(kFolder, kind.name)));
    if (!entries.empty())
      return txn::WriteRefusal(
          "its bucket index uses consistent hashing, or a number for each partition");
  }
  for (const scan::FileSlice& slice : slices) {
    const std::string& id = slice.group.file_id;
    if (id.ends_with("-0000-0000-0000-000000000000-0"))
      return txn::WriteRefusal("it has the buckets of non-blocking concurrency control");
    const std::optional<int> bucket = hudi::BucketOfFileId(id);
    if (!config.buckets || (bucket && *bucket < *config.buckets)) continue;
    return InvalidInput("the file group ", JoinPath(slice.group.partition, id), " does not fit ",
                        *config.buckets,
                        " buckets; give the Spark job's number, or none if it has no bucket index");
  }
  return !config.buckets && txn::LookLikeBuckets(slices) ? txn::UnknownBuckets() : Status::OK();
}

// What a table without rows cannot show.
Status CheckNothingIsOpen(const scan::Snapshot& snapshot) {
  const hudi::TableConfig& config = snapshot.config;
  if (config.properties->contains(kTimestampTextKey) || config.properties->contains(kSqlPathsKey) ||
      !hudi::SpellsTimestamps(config, *snapshot.schema.data)) {
    return Status::OK();
  }
  return txn::WriteRefusal(Concat(
      "Spark has several ways to spell a timestamp in a key or a path, and there is no row to ",
      "tell by. Write one with Spark first, or give ", HoodieOption(kTimestampTextKey, "true"),
      " or false, as its job has it, and for Spark SQL ", kSqlPathsKey, "=true"));
}

// Adds to `conventions` what the table's files and rows show.
Status CheckAgainstFiles(const txn::Job& job, const scan::Snapshot& snapshot,
                         Conventions& conventions) {
  ARROW_ASSIGN_OR_RAISE(const std::vector<scan::FileSlice> slices,
                        scan::ListTable(job.context(), snapshot));
  ARROW_RETURN_NOT_OK(CheckKindOfBuckets(job.storage(), snapshot.config, slices));
  if (snapshot.config.has_metadata_table)
    ARROW_RETURN_NOT_OK(hudi::WithMetadataRemedy(
        hudi::MetadataTable::Load(job.context(), snapshot.config, snapshot.timeline).status()));
  ARROW_ASSIGN_OR_RAISE(std::optional<Conventions> learnt,
                        LearnSpelling(job.context(), snapshot, slices));
  conventions.erase(kCheckedKey);
  if (!learnt) return CheckNothingIsOpen(snapshot);
  conventions.merge(*learnt);
  conventions[kCheckedKey] = Concat(snapshot.config.version);
  return Status::OK();
}

Status CheckAdoptable(const txn::Job& job, const scan::Snapshot& snapshot) {
  ARROW_RETURN_NOT_OK(txn::CheckWritable(snapshot.config));
  ARROW_RETURN_NOT_OK(txn::CheckOptionsMatch(job.options(), snapshot.config));
  ARROW_RETURN_NOT_OK(CheckConventionsMatch(job.options(), snapshot.config));
  if (snapshot.schema.data->num_fields() > 0) ARROW_RETURN_NOT_OK(txn::CheckKeyColumns(snapshot));
  ARROW_RETURN_NOT_OK(metadata::CheckNoIndexIsBeingBuilt(snapshot.config, snapshot.timeline));
  return CheckSparkZone(snapshot, job.context().clock->Now());
}

// What a table is to remember, and how it then is.
struct Settlement {
  Conventions conventions;
  scan::Snapshot snapshot;
};

// Joins what the job's options supply to `remembered`. The table counts as having forgotten the
// keys of `forgotten`, whose values are empty.
Result<Settlement> Settle(txn::Job& job, const Conventions& remembered,
                          const Conventions& forgotten = {}) {
  const auto load = [&](Conventions assumed) -> Result<scan::Snapshot> {
    assumed.insert(forgotten.begin(), forgotten.end());
    job.Assume(std::move(assumed));
    ARROW_ASSIGN_OR_RAISE(scan::Snapshot snapshot, scan::Snapshot::LoadExisting(job.context()));
    ARROW_RETURN_NOT_OK(CheckAdoptable(job, snapshot));
    return snapshot;
  };
  Conventions conventions = SuppliedConventions(job.options());
  ARROW_ASSIGN_OR_RAISE(scan::Snapshot snapshot, load(conventions));
  conventions.insert(remembered.begin(), remembered.end());
  if (conventions != remembered ||
      hudi::PropertyOr(remembered, kCheckedKey) != Concat(snapshot.config.version)) {
    ARROW_RETURN_NOT_OK(CheckAgainstFiles(job, snapshot, conventions));
    ARROW_ASSIGN_OR_RAISE(snapshot, load(conventions));
  }
  if (snapshot.looks_bucketed && !snapshot.config.buckets) return txn::UnknownBuckets();
  if (snapshot.config.lacks_key_encoding) {
    return txn::WriteRefusal(
        Concat("Hudi's releases spell its one-field complex key differently, and it has no row to "
               "tell by. Give ",
               HoodieOption(kComplexEncodingKey, "VALUE_ONLY"),
               " for Hudi 0.14.1 to 1.0.2, and otherwise FIELD_PREFIXED"));
  }
  return Settlement{std::move(conventions), std::move(snapshot)};
}

// Returns what the table is to remember, once nothing keeps the job from changing it.
Result<Conventions> SettleForChange(txn::Job& job, const Conventions& remembered, bool dry_run) {
  ARROW_ASSIGN_OR_RAISE(Settlement settled, Settle(job, remembered));
  if (settled.conventions.contains(kOtherWritersKey)) {
    ARROW_RETURN_NOT_OK(CheckZoneIsKnown(settled.snapshot, job.context().clock->Now()));
  } else if (dry_run) {
    Log(LogLevel::kInfo,
        "Weir did not create this table, so the real run needs " + Option("other_writers"));
  } else {
    return OtherWritersUnknown(job.storage(), settled.snapshot);
  }
  return std::move(settled.conventions);
}

}  // namespace

Status Adopt(txn::Job& job, bool dry_run) {
  Storage& storage = job.storage();
  const auto settle = [&](const Conventions& remembered) {
    return At(storage.Describe(""), SettleForChange(job, remembered, dry_run));
  };
  const Conventions remembered = job.settings().conventions;
  ARROW_ASSIGN_OR_RAISE(Conventions settled, settle(remembered));
  if (dry_run || settled == remembered) return Status::OK();
  ARROW_ASSIGN_OR_RAISE(const auto lock, job.Lock());
  return lock->ChangeSettings([&](state::Settings& now) {
    // What a rival has stored meanwhile stays, and counts for this job too.
    if (now.conventions != remembered) ARROW_RETURN_NOT_OK(settle(now.conventions).Value(&settled));
    now.conventions = settled;
    return Status::OK();
  });
}

Status NoteOtherWriters(txn::Job& job, const hudi::TableConfig& config, bool dry_run) {
  if (!dry_run && config.created_by_weir && config.has_lost_time_partition) {
    ARROW_ASSIGN_OR_RAISE(const auto lock, job.Lock());
    ARROW_RETURN_NOT_OK(hudi::RestoreTimePartition(*lock, job.storage(), config));
  }
  const std::string given = hudi::PropertyOr(job.options().conventions, kOtherWritersKey);
  if (dry_run || !config.created_by_weir || given.empty() ||
      (given == "locked") == config.is_beside_spark)
    return Status::OK();
  ARROW_ASSIGN_OR_RAISE(const auto lock, job.Lock());
  return lock->ChangeSettings([&](state::Settings& now) {
    now.conventions[kOtherWritersKey] = given;
    return now.is_own ? Status::OK() : Conflict("the table was removed meanwhile");
  });
}

Status ChangeConventions(txn::Job& job, const std::vector<std::string>& forgotten,
                         state::Settings& settings) {
  Storage& storage = job.storage();
  Conventions& remembered = settings.conventions;
  if (settings.is_own) {
    if (!forgotten.empty()) remembered[kOtherWritersKey] = "none";
    for (const auto& [key, value] : job.options().conventions) remembered[key] = value;
    return Status::OK();
  }
  Conventions gone;
  for (const std::string& key : forgotten) {
    gone.insert({{key, ""}, {kCheckedKey, ""}});
    if (key == kBucketsKey && remembered.contains(key)) gone[kIndexTypeKey] = "";
  }
  std::erase_if(remembered, [&](const auto& entry) { return gone.contains(entry.first); });
  if (SuppliedConventions(job.options()).empty()) {
    job.Assume(std::move(gone));
    return Status::OK();
  }
  ARROW_ASSIGN_OR_RAISE(Settlement settled,
                        At(storage.Describe(""), Settle(job, remembered, gone)));
  if (!settled.conventions.contains(kOtherWritersKey))
    return At(storage.Describe(""), OtherWritersUnknown(storage, settled.snapshot));
  remembered = std::move(settled.conventions);
  return Status::OK();
}

}  // namespace weir::adopt
