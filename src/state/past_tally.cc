#include "state/past_tally.h"

#include <nlohmann/json.hpp>

#include "hudi/archive/archive.h"
#include "state/sealed_file.h"

namespace weir::state {
namespace {

using nlohmann::json;

constexpr const char* kPastTallyFile = ".hoodie/weir/past/v1/tally.json";

constexpr auto kTallyCounts = std::to_array<std::pair<const char*, int64_t PastTally::*>>(
    {{"table_bytes", &PastTally::table_bytes},
     {"file_groups", &PastTally::file_groups},
     {"past_bytes", &PastTally::past_bytes},
     {"written_bytes", &PastTally::written_bytes},
     {"cleaned_bytes", &PastTally::cleaned_bytes},
     {"superseded_slices", &PastTally::superseded_slices}});

void AddToTally(const hudi::Instant& instant, const hudi::CommitMetadata& commit,
                PastTally& tally) {
  const auto note = [&](const hudi::FileGroupId& group) {
    std::string& first = tally.partitions.try_emplace(group.partition, instant.time).first->second;
    first = std::min(first, instant.time);
  };
  tally.is_whole |= commit.is_first;
  std::ranges::for_each(commit.replaced, note);
  if (!commit.is_service) tally.superseded_slices += std::ssize(commit.replaced);
  for (const hudi::WriteStat& stat : commit.stats) {
    tally.written_bytes += stat.bytes;
    const bool is_compacted = commit.is_service && commit.replaced.empty();
    if (stat.is_log() || (stat.starts_group() && !is_compacted)) continue;
    note(stat.group);
    ++tally.superseded_slices;
  }
}

}  // namespace

Result<PastTally> PastTally::Load(const Context& context) {
  PastTally tally;
  const Status status = VisitSealedFile(context, kPastTallyFile, [&](const json& stored) {
    tally = {.partitions = stored.at("partitions"),
             .savepoints = stored.at("savepoints"),
             .covered = {stored.at("through"), stored.at("pending")},
             .is_stored = true,
             .is_whole = true};
    for (const auto& [name, member] : kTallyCounts) tally.*member = stored.at(name);
  });
  if (IsMissingOrDamaged(status)) return PastTally();
  ARROW_RETURN_NOT_OK(status);
  return tally;
}

Status PastTally::CatchUp(const Context& context, const hudi::TableConfig& config,
                          const hudi::Timeline& timeline) {
  const std::string& oldest = covered.pending.empty() ? covered.through : *covered.pending.begin();
  if (is_whole && oldest < timeline.archived_before()) {
    const Status archived = hudi::ScanArchive(
        context, config, oldest, [&](const hudi::Instant& instant) -> hudi::RecordVisitor {
          if (!instant.writes_data() || covered.Has(instant.time) ||
              instant.time >= timeline.archived_before())
            return nullptr;
          return [this, instant](const json& record) {
            AddToTally(instant, hudi::CommitFromRecord(record), *this);
          };
        });
    if (!IsMissingOrDamaged(archived)) ARROW_RETURN_NOT_OK(archived);
    is_whole = archived.ok();
  }
  ARROW_RETURN_NOT_OK(
      hudi::ForEachCommit(context, covered.MissingOf(timeline), config.version,
                          [&](const hudi::Instant& instant, const hudi::CommitMetadata& commit) {
                            AddToTally(instant, commit, *this);
                          }));
  if (timeline.latest_time() >= covered.through) covered = Coverage::Of(timeline);
  return Status::OK();
}

Status PastTally::Store(Storage& storage) const {
  WEIR_ASSERT(is_whole);
  json stored = {{"through", covered.through},
                 {"pending", covered.pending},
                 {"partitions", partitions},
                 {"savepoints", savepoints}};
  for (const auto& [name, member] : kTallyCounts) stored[name] = this->*member;
  return storage.Put(kPastTallyFile, hudi::SealJson(stored.dump()));
}

Status PastTally::Delete(Storage& storage) { return storage.Delete({kPastTallyFile}); }

std::set<std::string> PastTally::PartitionsBefore(const std::string& end) const {
  std::set<std::string> due;
  for (const auto& [partition, first] : partitions) {
    if (first < end) due.insert(due.end(), partition);
  }
  return due;
}

}  // namespace weir::state
