#include "write/rivals.h"

#include "format/rewrite_plan.h"
#include "format/undo_records.h"
#include "scan/table_listing.h"
#include "write/key_lookup.h"
#include "write/router.h"

namespace weir {
namespace {

Result<bool> HoldsAnyKey(const Context& context, const Snapshot& snapshot,
                         std::span<const FileSlice> slices, const RowSet& keys) {
  ARROW_ASSIGN_OR_RAISE(
      const Lease lease,
      context.work->Admit(1, RoutingBytes(context.sizes(), *keys.spine, keys.shard)));
  KeyLookup lookup(context, snapshot, slices,
                   LookupChunks(context.sizes(), *keys.spine, keys.shard), 1);
  const auto chunks = keys.Scan(context.sizes().lookup);
  while (true) {
    ARROW_ASSIGN_OR_RAISE(const std::optional<Chunk> chunk, chunks->Next());
    if (!chunk) return false;
    ARROW_ASSIGN_OR_RAISE(const KeyStates found, lookup.Find(*chunk));
    if (!found.states.empty()) return true;
  }
}

}  // namespace

Status Rivals::Check(const Timeline& now, const std::string& own) {
  // Once the action is on the timeline, archival stops short of what completes after that.
  if (own.empty()) ARROW_RETURN_NOT_OK(CheckNoneArchived(now));
  const Timeline& before = snapshot_.timeline;
  bool has_cleaned = false;
  for (const Instant& instant : now.instants()) {
    if (instant.time == own) continue;
    const bool is_new = before.Find(instant.time) == nullptr;
    if (is_new && instant.action == "restore") return Conflict("the table was restored meanwhile");
    has_cleaned |= is_new && instant.action == "clean";
    if (!instant.completed()) ARROW_RETURN_NOT_OK(CheckPending(instant, own));
  }
  std::set<FileGroupId> to_search;
  for (const Instant& rival : now.Commits()) {
    const Instant* known = before.Find(rival.time);
    if (known != nullptr && known->completed()) continue;
    // We have built on a compaction that was pending. But if its input has been cleaned, our
    // listing may have shown neither that nor its output.
    const bool is_allowed_for = known != nullptr && known->action == "compaction" && !has_cleaned;
    if (is_allowed_for || !cleared_.insert(rival.time).second) continue;
    ARROW_RETURN_NOT_OK(CheckCommit(rival, own, to_search));
  }
  return CheckKeysAreAbsent(now, to_search);
}

Status Rivals::CheckNoneArchived(const Timeline& now) const {
  const Timeline& before = snapshot_.timeline;
  const auto has_left = [&](const Instant& instant) {
    return instant.is_pending_write() && instant.time < now.archived_before();
  };
  const bool may_have_missed =
      std::ranges::any_of(before.instants(), &Instant::is_completed_write)
          ? now.archived_before() > before.latest_time() ||
                std::ranges::any_of(before.instants(), has_left)
          : std::ranges::any_of(now.instants(), &Instant::is_completed_write);
  return may_have_missed ? Conflict("other writers have changed the table meanwhile")
                         : Status::OK();
}

Status Rivals::CheckPending(const Instant& rival, const std::string& own) const {
  const int version = snapshot_.config.version;
  if (rival.action == "rollback" && !own.empty()) {
    ARROW_ASSIGN_OR_RAISE(const UndoPlan plan, ReadUndoPlan(context_, rival, version));
    if (std::ranges::count(plan.targets, own, &Instant::time) == 0) return Status::OK();
    return Conflict("another writer has taken this one for dead, and is rolling it back");
  }
  const bool is_compaction = rival.action == "compaction";
  if (footprint_.groups.empty() ||
      (is_compaction && snapshot_.timeline.Find(rival.time) != nullptr)) {
    return Status::OK();
  }
  ARROW_ASSIGN_OR_RAISE(const RewritePlan plan, ReadRewritePlan(context_, rival, version));
  // A clustering of ours gives way to writes. One of Hudi's may not look for them.
  if (!is_compaction && plan.is_own && !footprint_.is_service) return Status::OK();
  for (const PlannedSlice& slice : plan.slices) {
    if (!footprint_.groups.contains(slice.group)) continue;
    return Conflict("the unfinished ", is_compaction ? "compaction " : "clustering ", rival.time,
                    " has the file group ", JoinPath(slice.group.partition, slice.group.file_id));
  }
  return Status::OK();
}

Status Rivals::CheckGroup(const Instant& rival, const FileGroupId& group) const {
  if (!footprint_.groups.contains(group) && !(footprint_.claims && footprint_.claims(group))) {
    return Status::OK();
  }
  return Conflict("another writer has changed the file group ",
                  JoinPath(group.partition, group.file_id), " meanwhile (", rival.action, " ",
                  rival.time, ")");
}

Status Rivals::CheckCommit(const Instant& rival, const std::string& own,
                           std::set<FileGroupId>& to_search) {
  ARROW_ASSIGN_OR_RAISE(const CommitMetadata commit,
                        ReadCommit(context_, rival, snapshot_.config.version));
  if (commit.state.contains(footprint_.state_name)) {
    return Conflict("commit ", rival.time, " has used the same idempotency key meanwhile");
  }
  ARROW_RETURN_NOT_OK(CheckSchema(rival, commit, own));
  if (footprint_.check_commit) ARROW_RETURN_NOT_OK(footprint_.check_commit(rival, commit));
  for (const FileGroupId& group : commit.replaced) ARROW_RETURN_NOT_OK(CheckGroup(rival, group));
  for (const WriteStat& stat : commit.stats) {
    ARROW_RETURN_NOT_OK(CheckGroup(rival, stat.group));
    if (footprint_.keys_in && !footprint_.keys_in(stat.group.partition).empty())
      to_search.insert(stat.group);
  }
  return Status::OK();
}

// The table's schema is that of the commit which began last.
Status Rivals::CheckSchema(const Instant& rival, const CommitMetadata& commit,
                           const std::string& own) {
  if (footprint_.changes_schema && !own.empty() && rival.time > own) {
    return Conflict("commit ", rival.time, " would hide this write's new columns");
  }
  if (commit.is_service || commit.schema.empty() || commit.schema == footprint_.schema)
    return Status::OK();
  ARROW_ASSIGN_OR_RAISE(const TableSchema theirs, TableSchema::FromAvro(commit.schema));
  ARROW_ASSIGN_OR_RAISE(const TableSchema known, TableSchema::FromAvro(footprint_.schema));
  if (theirs.data->Equals(*known.data)) return Status::OK();
  newer_schema_ = theirs.data_avro;
  if (footprint_.is_service) return Status::OK();
  return Conflict("commit ", rival.time, " has changed the table's columns meanwhile");
}

// Hudi lets two writers put one new key into two groups.
Status Rivals::CheckKeysAreAbsent(const Timeline& now, const std::set<FileGroupId>& groups) const {
  if (groups.empty()) return Status::OK();
  const Snapshot current{.config = snapshot_.config, .timeline = now, .schema = snapshot_.schema};
  ARROW_ASSIGN_OR_RAISE(const GroupFiles files, ListChosenGroups(context_, groups));
  ARROW_ASSIGN_OR_RAISE(const std::vector<FileSlice> slices, SlicesOf(context_, current, files));
  for (auto begin = slices.begin(), end = begin; begin != slices.end(); begin = end) {
    const std::string& partition = begin->group.partition;
    while (end != slices.end() && end->group.partition == partition) ++end;
    for (const RowSet& keys : footprint_.keys_in(partition)) {
      ARROW_ASSIGN_OR_RAISE(const bool is_taken,
                            HoldsAnyKey(context_, current, {begin, end}, keys));
      if (is_taken)
        return Conflict("another writer has inserted one of this write's keys meanwhile");
    }
  }
  return Status::OK();
}

}  // namespace weir
