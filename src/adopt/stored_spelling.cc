#include <arrow/record_batch.h>

#include "adopt/adoption.h"
#include "base/text.h"
#include "hudi/keys/partition_path.h"
#include "hudi/keys/record_key.h"
#include "hudi/keys/time_folders.h"
#include "hudi/keys/value_text.h"
#include "scan/slice/slice_reader.h"
#include "txn/refusals.h"

namespace weir::adopt {
namespace {

// Some conventions, and what is wrong with them.
struct SpellingTrial {
  Conventions conventions;
  hudi::TableConfig config;
  std::string mismatch;
};

// Each way to fill in what the table leaves open. The likeliest comes first.
Result<std::vector<SpellingTrial>> PossibleSpellings(const scan::Snapshot& snapshot) {
  const hudi::TableConfig& config = snapshot.config;
  std::vector<SpellingTrial> trials(1);
  const auto vary = [&](const char* key, const char* likely, const char* other) {
    if (config.properties->contains(key)) return;
    for (size_t i = 0, count = trials.size(); i < count; ++i) {
      trials.push_back(trials[i]);
      trials[i].conventions[key] = likely;
      trials.back().conventions[key] = other;
    }
  };
  if (config.lacks_key_encoding) vary(kComplexEncodingKey, "VALUE_ONLY", "FIELD_PREFIXED");
  if (hudi::SpellsTimestamps(config, *snapshot.schema.data))
    vary(kTimestampTextKey, "false", "true");
  if (hudi::HasTimestampColumn(config.partition, *snapshot.schema.data))
    vary(kSqlPathsKey, "false", "true");
  if (config.partition.size() == 1) vary(kSlashedDatesKey, "false", "true");
  if (config.buckets) vary(kBucketHashKey, "1", "0.15");
  for (SpellingTrial& trial : trials) {
    hudi::Properties properties = *config.properties;
    properties.insert(trial.conventions.begin(), trial.conventions.end());
    ARROW_ASSIGN_OR_RAISE(trial.config, hudi::FromProperties(properties));
  }
  return trials;
}

// Empty if all rows fit.
Result<std::string> FindMismatch(const hudi::TableConfig& config, const arrow::RecordBatch& rows,
                                 const hudi::FileGroupId& group, arrow::MemoryPool* pool) {
  for (size_t i = 0; i < config.partition.size(); ++i) {
    const hudi::TimeFolders* folders = config.TimeFoldersOf(i);
    const auto type = schema::TypeAtPath(*rows.schema(), config.partition[i]);
    if (folders != nullptr && !folders->CanRead(*type))
      return Concat("its timestamp key generator does not read ", config.partition[i],
                    ", which is ", *type);
  }
  const Strings stored(*rows.column_data(0));
  const Result<ColumnPtr> keys =
      config.key.empty() ? rows.column_data(0) : hudi::MakeRecordKeys(config, rows, pool);
  if (!FailedRow(keys.status())) ARROW_RETURN_NOT_OK(keys);  // Spark takes some that we would not.
  for (int64_t row = 0; row < rows.num_rows(); ++row) {
    if (keys.ok() && Strings(**keys)[row] != stored[row])
      return Concat("the key ", Quoted(stored[row]), " would be ", Quoted(Strings(**keys)[row]));
    if (config.buckets &&
        hudi::BucketOfKey(stored[row], config) != hudi::BucketOfFileId(group.file_id)) {
      return Concat("the key ", Quoted(stored[row]), " is in bucket ",
                    hudi::BucketOfFileId(group.file_id).value_or(0), ", but would go to ",
                    hudi::BucketOfKey(stored[row], config), " of ", *config.buckets);
    }
  }
  const Result<hudi::RowPartitions> partitions = hudi::MakePartitionPaths(config, rows, pool);
  if (FailedRow(partitions.status())) return "a stored row's " + partitions.status().message();
  ARROW_RETURN_NOT_OK(partitions);
  // A global index can leave a row in its first partition.
  if (config.global_key && std::ranges::count(partitions->paths, group.partition) > 0) return "";
  for (const std::string& path : partitions->paths) {
    if (path != group.partition)
      return Concat("a row of the partition ", Quoted(group.partition), " would go to ",
                    Quoted(path));
  }
  return "";
}

// The oldest, the newest, and some of all between.
std::vector<scan::FileSlice> ChooseSample(std::vector<scan::FileSlice> slices) {
  constexpr size_t kMostSlices = 16;
  std::ranges::stable_sort(slices, {}, &scan::FileSlice::instant);
  std::vector<scan::FileSlice> chosen;
  const size_t count = std::min(slices.size(), kMostSlices);
  for (size_t i = 0; i < count; ++i) {
    chosen.push_back(std::move(slices[i * (slices.size() - 1) / std::max<size_t>(count - 1, 1)]));
    if (chosen.back().base) chosen.back().logs.clear();
  }
  return chosen;
}

// The key comes first.
std::vector<std::string> SampledColumns(const hudi::TableConfig& config) {
  std::vector<std::string> names = {schema::kRecordKeyColumn};
  for (const auto* paths : {&config.key, &config.partition}) {
    for (const std::string& path : *paths) {
      if (std::ranges::count(names, schema::RootOfPath(path)) == 0)
        names.push_back(schema::RootOfPath(path));
    }
  }
  return names;
}

}  // namespace

Result<std::optional<Conventions>> LearnSpelling(const Context& context,
                                                 const scan::Snapshot& snapshot,
                                                 const std::vector<scan::FileSlice>& slices) {
  constexpr int64_t kMostRows = 2000;
  if (slices.empty()) return std::nullopt;
  ARROW_ASSIGN_OR_RAISE(std::vector<SpellingTrial> trials, PossibleSpellings(snapshot));
  ARROW_ASSIGN_OR_RAISE(const scan::Projection projection,
                        scan::Projection::Make(snapshot, SampledColumns(snapshot.config)));
  ARROW_ASSIGN_OR_RAISE(const scan::Selection all, scan::Selection::Make(context, snapshot, {}));
  ARROW_ASSIGN_OR_RAISE(const Lease lease,
                        context.work->Admit(1, scan::SliceReaderBytes(context, snapshot)));
  bool has_rows = false;
  for (const scan::FileSlice& slice : ChooseSample(slices)) {
    ARROW_ASSIGN_OR_RAISE(const auto stream,
                          scan::ReadSlice(context, snapshot, slice, all, projection));
    ARROW_ASSIGN_OR_RAISE(const std::optional<Chunk> chunk, stream->Next());
    if (!chunk || RowCount(*chunk) == 0) continue;
    has_rows = true;
    const auto rows = arrow::RecordBatch::Make(projection.payload(), RowCount(*chunk), *chunk)
                          ->Slice(0, kMostRows);
    for (SpellingTrial& trial : trials) {
      if (trial.mismatch.empty())
        ARROW_RETURN_NOT_OK(
            FindMismatch(trial.config, *rows, slice.group, context.pool()).Value(&trial.mismatch));
    }
  }
  if (!has_rows) return std::nullopt;
  const std::string likeliest = trials[0].mismatch;
  std::erase_if(trials, [](const SpellingTrial& trial) { return !trial.mismatch.empty(); });
  if (trials.empty()) {
    return txn::WriteRefusal(Concat("it would not find the stored rows, since ", likeliest,
                                    ". Give the Spark job's settings for keys, partitions and "
                                    "buckets; docs/reference/sharing.md lists them"));
  }
  // Only what all that fit have in common is settled.
  Conventions settled = trials[0].conventions;
  std::erase_if(settled, [&](const auto& convention) {
    return std::ranges::any_of(trials, [&](const SpellingTrial& trial) {
      return trial.conventions.at(convention.first) != convention.second;
    });
  });
  return settled;
}

}  // namespace weir::adopt
