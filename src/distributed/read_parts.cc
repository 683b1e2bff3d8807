#include "distributed/read_parts.h"

#include "hudi/timeline/instant_time.h"
#include "scan/changes/change_feed.h"
#include "scan/table_scan.h"

namespace weir::distributed {
namespace {

std::string GroupName(const scan::FileSlice& slice) {
  return JoinPath(slice.group.partition, slice.group.file_id);
}

int64_t BytesOfSlice(const scan::FileSlice& slice) { return 1 + slice.bytes(); }

// An as-of is cheaper than a range, which reads all of the history. But in version 6 it goes by the
// starts of writes, and so may yet come to show one that is pending.
Result<ReadPart> PinnedTo(const Context& context, const scan::Snapshot& latest, ReadPart part) {
  ReadOptions& options = part.options;
  const bool is_range = !options.since.empty() || !options.until.empty();
  const std::string now = scan::NextSince(context, latest);
  part.is_pinned = true;
  if (!options.as_of.empty()) {
    ARROW_ASSIGN_OR_RAISE(const std::string time,
                          At("as-of", hudi::ParseUserTime(options.as_of, latest.timeline.zone())));
    if (is_range || part.changes || time < (now.empty() ? latest.timeline.latest_time() : now))
      return part;
    options.as_of.clear();
  }
  if (!is_range && !part.changes && latest.config.records_completion_times()) {
    options.as_of = now;
    return part;
  }
  ARROW_ASSIGN_OR_RAISE(
      const scan::TimeRange range,
      scan::TimeRange::Load(context, latest, options, /*always_with_commits=*/false));
  options.until = range.next_since;
  return part;
}

Status CheckNotUndone(const Context& context, const scan::Snapshot& latest,
                      const ReadOptions& pinned) {
  const std::string& time = pinned.as_of.empty() ? pinned.until : pinned.as_of;
  if (std::ranges::count(latest.timeline.instants(), hudi::Action::kRestore,
                         &hudi::Instant::action) == 0)
    return Status::OK();
  return scan::TimeRange::Load(context, latest, {.since = time}, /*always_with_commits=*/false)
      .status();
}

std::vector<ReadPart> CutByGroups(const ReadPart& whole, const std::vector<scan::FileSlice>& slices,
                                  int most_parts) {
  std::map<std::string, int64_t> groups;
  int64_t total = 0;
  for (const scan::FileSlice& slice : slices)
    total += groups[GroupName(slice)] = BytesOfSlice(slice);
  std::vector<ReadPart> parts;
  for (int64_t before = 0, last_share = -1; const auto& [name, bytes] : groups) {
    const int64_t share = (before + (bytes / 2)) * most_parts / total;
    before += bytes;
    if (std::exchange(last_share, share) == share) continue;
    if (!parts.empty()) parts.back().end_group = name;
    parts.emplace_back(whole).first_group = name;
  }
  return parts.empty() ? std::vector{whole} : parts;
}

Result<ReadSplit> SplitSnapshot(const Context& context, const scan::Snapshot& latest,
                                const ReadPart& whole, int most_parts) {
  ARROW_ASSIGN_OR_RAISE(const ReadPart pinned, PinnedTo(context, latest, whole));
  if (pinned.changes) {
    ARROW_ASSIGN_OR_RAISE(const scan::ReadTasks tasks,
                          scan::TasksOfChanges(context, latest, pinned.options));
    ReadSplit split{tasks.schema, {pinned}};
    if (!tasks.stages.empty()) split.parts[0].first_group = "*";
    return split;
  }
  ARROW_ASSIGN_OR_RAISE(scan::ScanPlan plan, scan::PlanScan(context, latest, pinned.options));
  const bool may_move = !latest.config.records_completion_times() && !pinned.options.as_of.empty();
  auto parts = CutByGroups(pinned, plan.slices, pinned.options.limit || may_move ? 1 : most_parts);
  ARROW_ASSIGN_OR_RAISE(const scan::ReadTasks tasks,
                        scan::TasksOfScan(context, std::move(plan), pinned.options));
  return ReadSplit{tasks.schema, std::move(parts)};
}

Status Replaced(const Context& context) {
  return MakeError(ErrorKind::kHistoryGone,
                   Concat(context.storage->Describe(""),
                          " has been replaced since this read was planned; plan it again"));
}

Result<scan::ReadTasks> PlanInSnapshot(const Context& context, const scan::Snapshot& latest,
                                       const ReadPart& part) {
  if (part.is_pinned) ARROW_RETURN_NOT_OK(CheckNotUndone(context, latest, part.options));
  if (part.changes) {
    ARROW_ASSIGN_OR_RAISE(scan::ReadTasks tasks,
                          scan::TasksOfChanges(context, latest, part.options));
    if (tasks.stages.empty() && !part.first_group.empty()) return Replaced(context);
    return tasks;
  }
  ARROW_ASSIGN_OR_RAISE(scan::ScanPlan plan, scan::PlanScan(context, latest, part.options));
  std::erase_if(plan.slices, [&](const scan::FileSlice& slice) {
    const std::string name = GroupName(slice);
    return name < part.first_group || (!part.end_group.empty() && name >= part.end_group);
  });
  if (plan.slices.empty() && !part.first_group.empty()) return Replaced(context);
  return scan::TasksOfScan(context, std::move(plan), part.options);
}

}  // namespace

Result<ReadPart> PinRead(const Table& table, const ReadPart& whole) {
  const engine::Engine& engine = engine::Engine::Of(table);
  return engine.WithSnapshot([&](const scan::Snapshot& latest) {
    return PinnedTo(engine.context().WithWorkspace(), latest, whole);
  });
}

Result<ReadSplit> SplitRead(const Table& table, const ReadPart& whole, int most_parts) {
  const engine::Engine& engine = engine::Engine::Of(table);
  return engine.WithSnapshot([&](const scan::Snapshot& latest) {
    return SplitSnapshot(engine.context().WithWorkspace(), latest, whole, most_parts);
  });
}

Result<scan::ReadTasks> PlanPart(const Table& table, const Context& context, const ReadPart& part) {
  return engine::Engine::Of(table).WithSnapshot(
      [&](const scan::Snapshot& latest) { return PlanInSnapshot(context, latest, part); });
}

Result<std::shared_ptr<arrow::RecordBatchReader>> OpenPart(const Table& table,
                                                           const ReadPart& part) {
  return engine::Engine::Of(table).StartRead(
      [&](const Context& context, const scan::Snapshot& latest) {
        return PlanInSnapshot(context, latest, part);
      });
}

}  // namespace weir::distributed
