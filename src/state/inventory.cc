#include "state/inventory.h"

#include <algorithm>
#include <format>
#include <nlohmann/json.hpp>

#include "base/hash.h"
#include "base/text.h"
#include "hudi/archive/archive.h"
#include "hudi/log/merged_logs.h"
#include "hudi/record_seal.h"
#include "hudi/timeline/instant_time.h"
#include "state/sealed_file.h"

namespace weir::state {
namespace {

using nlohmann::json;

// A shard with more has a file of its own. So a small table's inventory takes one request, and a
// large table's is read and written in parts.
constexpr size_t kMostBytesInIndex = 4 * kKiB;

std::string InventoryShardPath(size_t number) {
  return std::format(".hoodie/weir/inventory/v1/{:02}.json", number);
}

// Of a base file, only its name is needed, and whether it has rows.
std::string InventoryLines(const Inventory::Groups& groups) {
  std::string lines;
  for (const auto& [id, files] : groups) {
    for (const CommittedFile& file : files) {
      lines += file.name.ToString();
      if (file.name.is_log())
        lines += std::format("/{}/{}/{}", file.bytes, file.instant, file.completion_time);
      lines += file.is_empty ? "/0\n" : "\n";
    }
  }
  return lines;
}

std::optional<CommittedFile> FromInventoryLine(const std::string& line) {
  const std::vector<std::string> parts = Split(line, '/');
  const auto name = parts.empty() ? std::nullopt : hudi::DataFileName::Parse(parts[0]);
  if (!name) return std::nullopt;
  if (parts.size() != 4)
    return CommittedFile{.name = *name, .instant = name->instant, .is_empty = parts.size() == 2};
  return CommittedFile{*name, ParseNumber<int64_t>(parts[1]).value_or(0), parts[2], parts[3]};
}

// No row is lost with a log that a later one has taken in. The first stays, to tell their age.
void DropMergedLogs(std::vector<CommittedFile>& files, int table_version) {
  std::ranges::sort(files, {}, [](const CommittedFile& file) {
    return std::tuple(file.name.is_log(), std::string_view(file.name.instant),
                      file.name.log_version);
  });
  const auto first =
      std::ranges::find_if(files, [](const auto& file) { return file.name.is_log(); });
  if (first == files.end()) return;
  auto unmerged = hudi::UnmergedLogs<CommittedFile>({std::next(first), files.end()}, table_version);
  files.erase(std::next(first), files.end());
  std::ranges::move(unmerged, std::back_inserter(files));
}

}  // namespace

Inventory::Inventory(const Context& context, const hudi::TableConfig& config,
                     hudi::Timeline timeline)
    : version_(config.version), timeline_(std::move(timeline)), memory_(*context.budget) {}

size_t Inventory::ShardOf(const std::string& partition) const {
  return Crc32(partition) % shards_.size();
}

Result<std::unique_ptr<Inventory>> Inventory::Load(const Context& context,
                                                   const hudi::TableConfig& config,
                                                   const hudi::Timeline& timeline, Origin source) {
  std::unique_ptr<Inventory> inventory(new Inventory(context, config, timeline));
  if (timeline.archived_before().empty()) return inventory;
  Context apart = context;
  apart.executor = std::make_shared<Executor>(1);
  apart.fetcher = std::make_shared<Executor>(context.fetcher->threads());
  Coverage covered;
  if (source != Origin::kCommits)
    ARROW_RETURN_NOT_OK(inventory->ReadIndex(apart, source).Value(&covered));
  ARROW_RETURN_NOT_OK(inventory->AddActive(apart, covered));
  // The archive of another's table may be far too long to read under the lock.
  const bool fills_gap = source == Origin::kForStore &&
                         covered.through < timeline.archived_before() &&
                         (config.created_by_weir || !covered.through.empty());
  if (source == Origin::kCommits || fills_gap) {
    // What a damaged archive has lost cannot be vouched for, and `check` reports it.
    const Status archived = inventory->AddArchived(apart.WithWorkspace(), config, covered);
    if (!fills_gap || !IsMissingOrDamaged(archived)) ARROW_RETURN_NOT_OK(archived);
  }
  return inventory;
}

Result<Coverage> Inventory::ReadIndex(const Context& context, Origin source) {
  Coverage covered;
  const Status status = VisitSealedFile(context, kInventoryIndex, [&](const json& index) {
    const std::string through = index.at("through");
    // It lacks the files that were superseded by commits which do not count here.
    const bool is_ahead =
        through > timeline_.listed_up_to() ||
        std::ranges::any_of(timeline_.instants(), [&](const hudi::Instant& instant) {
          return instant.action == hudi::Action::kRestore
                     ? instant.time > through || !instant.completed()
                     : instant.is_completed_write() && !timeline_.IsCommitted(instant.time);
        });
    if (source == Origin::kQuick ? through < timeline_.archived_before() : is_ahead) return;
    if (!is_ahead) covered = {through, index.at("pending")};
    for (const size_t number : index.at("shards")) shards_.at(number).has_own_file = true;
    for (const auto& [partition, lines] : index.at("partitions").items())
      OrThrow(Keep(shards_[ShardOf(partition)].stored, partition, lines));
  });
  if (!IsMissingOrDamaged(status)) ARROW_RETURN_NOT_OK(status);
  return covered;
}

Status Inventory::AddActive(const Context& context, const Coverage& covered) {
  std::vector<hudi::Instant> commits = covered.MissingOf(timeline_);
  std::erase_if(commits,
                [&](const hudi::Instant& commit) { return !timeline_.IsCommitted(commit.time); });
  unstored_commits_ = std::ssize(commits);
  Mutex mutex;
  std::atomic<bool> has_all = true;
  std::atomic<bool> has_first = !covered.through.empty();
  const auto add = [&](size_t i) {
    const Result<hudi::CommitMetadata> commit = hudi::ReadCommit(context, commits[i], version_);
    // It has been archived or undone since the timeline was listed.
    if (Is(ErrorKind::kNotFound, commit.status())) {
      has_all = false;
      return Status::OK();
    }
    ARROW_RETURN_NOT_OK(commit);
    ARROW_RETURN_NOT_OK(At(context.storage->Describe(""), hudi::CheckFilesAreHudis(*commit)));
    if (commit->is_first) has_first = true;
    const MutexLock lock(mutex);
    return Add(commits[i], *commit);
  };
  const bool is_remote = context.storage->is_object_store() && commits.size() > 1;
  Status status = is_remote ? context.fetcher->ParallelFor(commits.size(), add) : Status::OK();
  // Large commits may not fit in memory side by side.
  if (!is_remote || status.IsOutOfMemory())
    status = context.executor->ParallelFor(commits.size(), add);
  reaches_back_ = has_first && has_all;
  return status;
}

Status Inventory::AddArchived(const Context& context, const hudi::TableConfig& config,
                              const Coverage& covered) {
  const std::string since = covered.through.empty() ? hudi::kEarliestTime : covered.through;
  return hudi::ScanArchive(context, config, since,
                           [&](const hudi::Instant& instant) -> hudi::RecordVisitor {
                             if (!instant.writes_data() || covered.Has(instant.time) ||
                                 !timeline_.IsCommitted(instant.time))
                               return nullptr;
                             return [this, instant](const json& record) {
                               OrThrow(Add(instant, hudi::CommitFromRecord(record)));
                             };
                           });
}

Status Inventory::Add(const hudi::Instant& instant, const hudi::CommitMetadata& commit) {
  unstored_files_ += std::ssize(commit.stats);
  for (const hudi::FileGroupId& group : commit.replaced) {
    replaced_.insert(group);
    shards_[ShardOf(group.partition)].is_changed = true;
  }
  std::map<std::string_view, std::vector<const hudi::WriteStat*>> by_partition;
  for (const hudi::WriteStat& stat : commit.stats) {
    // Hudi also has stats for logs that it has had nothing to write to.
    if (stat.bytes > 0) by_partition[FolderOf(stat.path)].push_back(&stat);
  }
  for (const auto& [folder, stats] : by_partition) {
    const std::string partition(folder);
    Shard& shard = shards_[ShardOf(partition)];
    shard.is_changed = true;
    Groups groups;
    if (const auto known = shard.added.find(partition); known != shard.added.end())
      Fold(partition, known->second, groups);
    for (const hudi::WriteStat* stat : stats) {
      if (const auto file = CommittedFile::Of(instant, *stat))
        file->AddTo(groups[file->name.file_id], version_);
    }
    ARROW_RETURN_NOT_OK(Keep(shard.added, partition, InventoryLines(groups)));
  }
  return Status::OK();
}

Status Inventory::Keep(Lines& lines, const std::string& partition, std::string text) {
  constexpr int64_t kEntryBytes = 128;
  const auto [entry, is_new] = lines.try_emplace(partition);
  const MutexLock lock(memory_mutex_);
  held_bytes_ += std::ssize(text) - std::ssize(entry->second) +
                 (is_new ? kEntryBytes + std::ssize(partition) : 0);
  ARROW_RETURN_NOT_OK(At("the names of the table's files", memory_.Resize(held_bytes_)));
  text.shrink_to_fit();
  entry->second = std::move(text);
  return Status::OK();
}

Status Inventory::ReadShard(const Context& context, size_t number) {
  Shard& shard = shards_[number];
  const MutexLock lock(shard.mutex);
  if (!shard.has_own_file || shard.is_read) return Status::OK();
  const Status status = VisitSealedFile(context, InventoryShardPath(number), [&](const json& file) {
    for (const auto& [partition, lines] : file.at("partitions").items())
      OrThrow(Keep(shard.stored, partition, lines));
  });
  if (!IsMissingOrDamaged(status)) ARROW_RETURN_NOT_OK(status);
  if (!status.ok()) has_gap_ = true;
  shard.is_read = true;
  return Status::OK();
}

void Inventory::Fold(const std::string& partition, std::string_view lines, Groups& groups) const {
  for (const std::string& line : Split(lines, '\n')) {
    const std::optional<CommittedFile> file = FromInventoryLine(line);
    if (!file || !timeline_.IsCommitted(file->instant) ||
        replaced_.contains({partition, file->name.file_id})) {
      continue;
    }
    file->AddTo(groups[file->name.file_id], version_);
  }
}

Inventory::Groups Inventory::GroupsIn(const Shard& shard, const std::string& partition) const {
  Groups groups;
  for (const Lines* lines : {&shard.stored, &shard.added}) {
    if (const auto found = lines->find(partition); found != lines->end())
      Fold(partition, found->second, groups);
  }
  for (auto& [id, files] : groups) DropMergedLogs(files, version_);
  return groups;
}

std::set<std::string> Inventory::PartitionsIn(const Shard& shard) {
  std::set<std::string> partitions;
  for (const Lines* lines : {&shard.stored, &shard.added}) {
    for (const auto& [partition, text] : *lines) partitions.insert(partition);
  }
  return partitions;
}

std::set<std::string> Inventory::FewPartitions(size_t most) const {
  std::set<std::string> partitions;
  for (const Shard& shard : shards_) {
    if (shard.has_own_file) return {};
    partitions.merge(PartitionsIn(shard));
    if (partitions.size() > most) return {};
  }
  return partitions;
}

Result<Inventory::Groups> Inventory::GroupsOf(const Context& context,
                                              const std::string& partition) {
  const size_t number = ShardOf(partition);
  ARROW_RETURN_NOT_OK(ReadShard(context, number));
  return GroupsIn(shards_[number], partition);
}

Status Inventory::ForEachPartition(const Context& context,
                                   const std::function<bool(const std::string&)>& is_wanted,
                                   const Visitor& visit) {
  const bool has_files = std::ranges::any_of(shards_, &Shard::has_own_file);
  const int at_once = has_files ? context.fetcher->threads() : 1;
  return context.fetcher->ParallelFor(shards_.size(), at_once, [&](size_t number) {
    ARROW_RETURN_NOT_OK(ReadShard(context, number));
    for (const std::string& partition : PartitionsIn(shards_[number])) {
      if (is_wanted(partition))
        ARROW_RETURN_NOT_OK(visit(partition, GroupsIn(shards_[number], partition)));
    }
    return Status::OK();
  });
}

// The index comes last. A shard that is ahead of it does no harm, since adding a commit again
// changes nothing.
Status Inventory::Store(const hudi::HeldLock& lock, const Context& context) {
  ARROW_RETURN_NOT_OK(lock.CheckHeld());
  const Coverage covered = Coverage::Of(timeline_);
  json index = {{"through", covered.through},
                {"pending", covered.pending},
                {"shards", json::array()},
                {"partitions", json::object()}};
  Mutex mutex;
  const auto store = [&](size_t number) {
    const Shard& shard = shards_[number];
    json partitions = json::object();
    size_t bytes = 0;
    if (shard.is_changed || !shard.has_own_file) {
      ARROW_RETURN_NOT_OK(ReadShard(context, number));
      if (has_gap_) return Corrupt("a part of the inventory is missing or damaged");
      for (const std::string& partition : PartitionsIn(shard)) {
        std::string lines = InventoryLines(GroupsIn(shard, partition));
        bytes += lines.size();
        if (!lines.empty()) partitions[partition] = std::move(lines);
      }
    }
    const bool has_own_file = shard.has_own_file || bytes > kMostBytesInIndex;
    if (has_own_file && (shard.is_changed || !shard.has_own_file)) {
      Reservation copies(*context.budget);
      ARROW_RETURN_NOT_OK(copies.Resize(4 * static_cast<int64_t>(bytes)));
      ARROW_RETURN_NOT_OK(
          context.storage->Put(InventoryShardPath(number),
                               hudi::SealJson(json{{"partitions", std::move(partitions)}}.dump())));
      partitions = json::object();
    }
    const MutexLock lock(mutex);
    if (has_own_file) index["shards"].push_back(number);
    index["partitions"].update(partitions);
    return Status::OK();
  };
  const int at_once = context.storage->is_object_store() ? context.fetcher->threads() : 1;
  ARROW_RETURN_NOT_OK(context.fetcher->ParallelFor(shards_.size(), at_once, store));
  return context.storage->Put(kInventoryIndex, hudi::SealJson(index.dump()));
}

std::optional<CommittedFile> CommittedFile::Of(const hudi::Instant& commit,
                                               const hudi::WriteStat& stat) {
  std::optional<hudi::DataFileName> name = hudi::DataFileName::Parse(NameOf(stat.path));
  if (!name || !hudi::StaysInTable(stat.path)) return std::nullopt;
  const bool is_empty = !name->is_log() && stat.rows == 0;
  return CommittedFile{std::move(*name), stat.bytes, commit.time, commit.completion_time, is_empty};
}

bool CommittedFile::IsSupersededBy(const std::string& base_instant, int table_version) const {
  // A log from before an upgrade is still named by its slice.
  const bool goes_by_completion = name.is_log() && table_version > 6 && name.instant == instant;
  return base_instant > (goes_by_completion ? completion_time : name.instant);
}

void CommittedFile::AddTo(std::vector<CommittedFile>& group, int table_version) const {
  const auto makes_it_needless = [&](const CommittedFile& known) {
    if (known.instant == instant && known.name.ToString() == name.ToString()) return true;
    return !known.name.is_log() && IsSupersededBy(known.name.instant, table_version);
  };
  if (std::ranges::any_of(group, makes_it_needless)) return;
  std::erase_if(group, [&](const CommittedFile& known) {
    return !name.is_log() && known.IsSupersededBy(name.instant, table_version);
  });
  group.push_back(*this);
}

}  // namespace weir::state
