#include "services/undo/undo.h"

#include <arrow/record_batch.h>

#include "base/text.h"
#include "hudi/timeline/instant_time.h"
#include "scan/changes/change_feed.h"
#include "services/alter/alter.h"
#include "services/undo/inverse_edits.h"
#include "state/column_mark.h"
#include "write/edit/edit_attempt.h"

namespace weir::services {
namespace {

using Write = hudi::History::Write;

// A reader's threads wait for its consumer, which needs those of the job.
Context WithOwnThreads(const Context& context) {
  Context own = context;
  own.executor =
      std::make_shared<Executor>(context.executor->threads(), context.executor->cancelled());
  return own.WithWorkspace();
}

std::string JustBefore(const std::string& time, const TimeZone& zone) {
  const std::optional<TimePoint> point = hudi::TimeOfInstant(time, zone);
  return point ? hudi::FormatInstantTime(*point - std::chrono::milliseconds(1), zone)
               : hudi::kEarliestTime;
}

// Whether each value of the earlier columns is the same value in the later ones.
bool HoldsValuesOf(const arrow::Schema& later, const arrow::Schema& earlier) {
  const auto types = schema::TypesByPath(later);
  return std::ranges::all_of(schema::TypesByPath(earlier), [&](const auto& entry) {
    const auto& [path, before] = entry;
    if (!types.contains(path)) return false;
    const arrow::DataType& after = *types.at(path);
    if (before->num_fields() > 0) return after.id() == before->id();
    return before->Equals(after) ||
           (arrow::is_numeric(before->id()) && arrow::is_numeric(after.id()) &&
            (arrow::is_floating(after.id()) || arrow::is_integer(before->id())) &&
            before->bit_width() <= after.bit_width());
  });
}

Status ListConflicts(const std::string& instant, const ChangedSince& changed) {
  std::vector<std::string> rows;
  rows.reserve(changed.first.size());
  for (const auto& [partition, key] : changed.first)
    rows.push_back(Quoted(key) + (partition.empty() ? "" : " in " + partition));
  const int64_t others = changed.count - std::ssize(rows);
  return Conflict("later commits have changed ", changed.count,
                  changed.count == 1 ? " row" : " rows", " of commit ", instant,
                  " again: ", Join(rows, ", "), others > 0 ? Concat(" and ", others, " more") : "",
                  "; revert those commits first (", CallTo("changes"),
                  " shows which they are), or undo them all with ", CallTo("restore"), " and ",
                  Option("to"));
}

bool RewritesColumns(const Write& write) { return state::ChangesColumns(write.commit); }

}  // namespace

Result<WriteResult> AttemptRevert(const std::string& instant, txn::Job& job,
                                  const scan::Snapshot& now, const write::WriteRequest& request) {
  const Context& context = job.context();
  const TimeZone& zone = now.timeline.zone();
  const Status unknown = InvalidInput(
      "the table has no commit ", Quoted(instant), "; ", CallTo("timeline"),
      " lists the instants of its commits, and with ", Option("since"), " the older ones too");
  if (!hudi::IsInstantTime(instant)) return unknown;
  ARROW_ASSIGN_OR_RAISE(
      const scan::Past past,
      scan::Past::Load(context, now, JustBefore(instant, zone), /*with_commits=*/true));
  const std::vector<Write>& writes = past.history().writes;
  const auto own =
      std::ranges::find(writes, instant, [](const Write& each) { return each.instant.time; });
  if (own == writes.end()) return unknown;
  if (own->commit.is_service)
    return InvalidInput("commit ", instant,
                        " is a compaction or clustering, and has changed no row");

  scan::Snapshot before = past.After(own - writes.begin());
  ARROW_RETURN_NOT_OK(before.LoadSchema(context));
  const bool is_alter = own->commit.operation == state::kAlterOperation;
  if (is_alter || std::any_of(own, writes.end(), RewritesColumns) ||
      !HoldsValuesOf(*now.schema.data, *before.schema.data)) {
    const auto is_service = [](const Write& each) { return each.commit.is_service; };
    if (std::all_of(own + 1, writes.end(), is_service))
      return ReplaceWithSnapshot(job, now, before, request.options.dry_run);
    if (is_alter) {
      return InvalidInput("commit ", instant, " has changed columns, and writes have followed; ",
                          "change them back with ", CallTo("alter"),
                          ", or undo those writes too with ", CallTo("restore"), " and ",
                          Option("to"));
    }
    return InvalidInput("the table's columns have changed since just before commit ", instant,
                        ", so its rows no longer fit; undo it and all later commits with ",
                        CallTo("restore"), " and ", Option("to"));
  }

  const ReadOptions of_commit{.meta_columns = true,
                              .where = "_commit_time = '" + instant + "'",
                              .since = JustBefore(own->instant.completion_time, zone),
                              .until = own->instant.completion_time};
  return write::AttemptEdits(job, now, request, [&](write::RowEdits& edits) {
    Context reading = WithOwnThreads(context);
    ARROW_ASSIGN_OR_RAISE(scan::ReadTasks tasks, scan::TasksOfChanges(reading, now, of_commit));
    const auto changes = scan::ReadInParallel(std::move(reading), std::move(tasks));
    ARROW_ASSIGN_OR_RAISE(const ChangedSince changed,
                          MakeInverseEdits(*changes, /*may_have_changed=*/true, edits));
    if (changed.count == 0) return Status::OK();
    job.GiveUpWaiting();
    return ListConflicts(instant, changed);
  });
}

Result<WriteResult> AttemptRestoreTo(const std::string& time, txn::Job& job,
                                     const scan::Snapshot& now,
                                     const write::WriteRequest& request) {
  const Context& context = job.context();
  ARROW_ASSIGN_OR_RAISE(const std::string moment,
                        At(Option("to"), hudi::ParseUserTime(time, now.timeline.zone())));
  ARROW_ASSIGN_OR_RAISE(const scan::Snapshot then, scan::Past::AsOf(context, now, moment));
  ARROW_ASSIGN_OR_RAISE(const scan::Past past,
                        scan::Past::Load(context, now, moment, /*with_commits=*/true));
  std::string since = moment;
  std::vector<const Write*> undone;
  for (const Write& write : past.history().writes) {
    if (!then.timeline.IsCommitted(write.instant.time)) {
      undone.push_back(&write);
    } else {
      since = std::max(since, write.instant.completion_time);
    }
  }
  if (!undone.empty() && undone[0]->commit.is_first) {
    return InvalidInput("the table's first commit, ", undone[0]->instant.time, ", is later than ",
                        time, "; give a later time, or delete all rows with ",
                        Option("where", "TRUE"));
  }
  // Version 6 can have several commits with one completion time, between which no range can start.
  const bool has_range = std::ranges::all_of(undone, [&](const Write* write) {
    return write->instant.completion_time > since && !RewritesColumns(*write);
  });
  if (!has_range || !then.schema.data->Equals(*now.schema.data))
    return ReplaceWithSnapshot(job, now, then, request.options.dry_run);

  bool needs_all_rows = false;
  Result<WriteResult> result = write::AttemptEdits(job, now, request, [&](write::RowEdits& edits) {
    edits.DependOn(sql::Predicate());
    if (undone.empty()) return Status::OK();
    ARROW_ASSIGN_OR_RAISE(
        scan::TimeRange range,
        scan::TimeRange::Load(context, now,
                              {.since = since, .until = undone.back()->instant.completion_time},
                              /*always_with_commits=*/true));
    ARROW_ASSIGN_OR_RAISE(const auto changes,
                          scan::ReadNetChanges(WithOwnThreads(context), std::move(range),
                                               {.meta_columns = true}, {}));
    ARROW_ASSIGN_OR_RAISE(const ChangedSince changed,
                          MakeInverseEdits(*changes, /*may_have_changed=*/false, edits));
    needs_all_rows = changed.count > 0;
    return needs_all_rows ? Status::Cancelled("some copies of a key must come back") : Status::OK();
  });
  // A savepoint can keep a snapshot without the changes since, and edits store no key twice.
  needs_all_rows |= Is(ErrorKind::kHistoryGone, result.status()) ||
                    (Is(ErrorKind::kInvalidInput, result.status()) && !now.config.has_only_weir());
  return needs_all_rows ? ReplaceWithSnapshot(job, now, then, request.options.dry_run) : result;
}

}  // namespace weir::services
