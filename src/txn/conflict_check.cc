#include "txn/conflict_check.h"

#include "hudi/timeline/rewrite_plan.h"
#include "hudi/timeline/undo_records.h"
#include "index/key_lookup.h"
#include "scan/table_listing.h"

namespace weir::txn {
namespace {

Result<bool> HoldsAnyKey(const Context& context, const scan::Snapshot& snapshot,
                         std::span<const scan::FileSlice> slices, const spine::RowSet& keys) {
  ARROW_ASSIGN_OR_RAISE(
      const Lease lease,
      context.work->Admit(1, index::LookupBytes(context.sizes(), *keys.spine, keys.shard)));
  index::KeyLookup lookup(context, snapshot, slices,
                          index::LookupChunks(context.sizes(), *keys.spine, keys.shard), 1);
  const auto chunks = keys.Scan(context.sizes().lookup);
  while (true) {
    ARROW_ASSIGN_OR_RAISE(const std::optional<Chunk> chunk, chunks->Next());
    if (!chunk) return false;
    ARROW_ASSIGN_OR_RAISE(const index::KeyStates found, lookup.Find(*chunk));
    if (!found.states.empty()) return true;
  }
}

}  // namespace

void Footprint::Claim(decltype(claims) more) {
  if (!claims || !more) {
    if (more) claims = std::move(more);
    return;
  }
  claims = [first = std::move(claims), second = std::move(more)](const hudi::FileGroupId& group) {
    return first(group) || second(group);
  };
}

void Footprint::WatchKeys(decltype(keys_in) more) {
  if (!keys_in || !more) {
    if (more) keys_in = std::move(more);
    return;
  }
  keys_in = [first = std::move(keys_in), second = std::move(more)](const std::string& partition) {
    std::vector<spine::RowSet> keys = first(partition);
    std::ranges::move(second(partition), std::back_inserter(keys));
    return keys;
  };
}

Status ConflictCheck::Check(const hudi::Timeline& now, const std::string& own) {
  // Once the action is on the timeline, archival stops short of what completes after that.
  if (own.empty()) ARROW_RETURN_NOT_OK(CheckNoneArchived(now));
  const hudi::Timeline& before = snapshot_.timeline;
  bool has_cleaned = false;
  for (const hudi::Instant& instant : now.instants()) {
    if (instant.time == own) continue;
    const bool is_new = before.Find(instant.time) == nullptr;
    if (is_new && instant.action == hudi::Action::kRestore)
      return Conflict("the table was restored meanwhile");
    has_cleaned |= is_new && instant.action == hudi::Action::kClean;
    if (!instant.completed()) ARROW_RETURN_NOT_OK(CheckPending(instant, own));
  }
  std::set<hudi::FileGroupId> to_search;
  for (const hudi::Instant& rival : now.Commits()) {
    const hudi::Instant* known = before.Find(rival.time);
    if (known != nullptr && known->completed()) continue;
    // We have built on a compaction that was pending. But if its input has been cleaned, our
    // listing may have shown neither that nor its output.
    const bool is_allowed_for =
        known != nullptr && known->action == hudi::Action::kCompaction && !has_cleaned;
    if (is_allowed_for || !cleared_.insert(rival.time).second) continue;
    ARROW_RETURN_NOT_OK(CheckCommit(rival, own, to_search));
  }
  return CheckKeysAreAbsent(now, to_search);
}

Status ConflictCheck::CheckNoneArchived(const hudi::Timeline& now) const {
  const hudi::Timeline& before = snapshot_.timeline;
  const auto has_left = [&](const hudi::Instant& instant) {
    return instant.is_pending_write() && instant.time < now.archived_before();
  };
  const bool may_have_missed =
      std::ranges::any_of(before.instants(), &hudi::Instant::is_completed_write)
          ? now.archived_before() > before.latest_time() ||
                std::ranges::any_of(before.instants(), has_left)
          : std::ranges::any_of(now.instants(), &hudi::Instant::is_completed_write);
  return may_have_missed ? Conflict("other writers have changed the table meanwhile")
                         : Status::OK();
}

Status ConflictCheck::CheckPending(const hudi::Instant& rival, const std::string& own) const {
  const int version = snapshot_.config.version;
  if (rival.action == hudi::Action::kRollback && !own.empty()) {
    ARROW_ASSIGN_OR_RAISE(const hudi::UndoPlan plan, hudi::ReadUndoPlan(context_, rival, version));
    if (std::ranges::count(plan.targets, own, &hudi::Instant::time) == 0) return Status::OK();
    return Conflict("another writer has taken this one for dead, and is rolling it back");
  }
  const bool is_compaction = rival.action == hudi::Action::kCompaction;
  if (footprint_.groups.empty() ||
      (is_compaction && snapshot_.timeline.Find(rival.time) != nullptr)) {
    return Status::OK();
  }
  ARROW_ASSIGN_OR_RAISE(const hudi::RewritePlan plan,
                        hudi::ReadRewritePlan(context_, rival, version));
  // A clustering of ours gives way to writes. One of Hudi's may not look for them.
  if (!is_compaction && plan.is_own && !footprint_.is_service) return Status::OK();
  for (const hudi::PlannedSlice& slice : plan.slices) {
    if (!footprint_.groups.contains(slice.group)) continue;
    return Conflict("the unfinished ", is_compaction ? "compaction " : "clustering ", rival.time,
                    " has the file group ", JoinPath(slice.group.partition, slice.group.file_id));
  }
  return Status::OK();
}

Status ConflictCheck::CheckGroup(const hudi::Instant& rival, const hudi::FileGroupId& group) const {
  if (!footprint_.groups.contains(group) && !(footprint_.claims && footprint_.claims(group))) {
    return Status::OK();
  }
  return Conflict("another writer has changed the file group ",
                  JoinPath(group.partition, group.file_id), " meanwhile (", rival.action, " ",
                  rival.time, ")");
}

Status ConflictCheck::CheckCommit(const hudi::Instant& rival, const std::string& own,
                                  std::set<hudi::FileGroupId>& to_search) {
  ARROW_ASSIGN_OR_RAISE(const hudi::CommitMetadata commit,
                        hudi::ReadCommit(context_, rival, snapshot_.config.version));
  if (commit.state.contains(footprint_.state_name)) {
    return Conflict("commit ", rival.time, " has used the same idempotency key meanwhile");
  }
  if (must_be_next_ && !footprint_.is_service && !commit.is_service)
    return Conflict("commit ", rival.time, " has changed the table meanwhile");
  ARROW_RETURN_NOT_OK(CheckSchema(rival, commit, own));
  if (footprint_.check_commit) ARROW_RETURN_NOT_OK(footprint_.check_commit(rival, commit));
  for (const hudi::FileGroupId& group : commit.replaced)
    ARROW_RETURN_NOT_OK(CheckGroup(rival, group));
  for (const hudi::WriteStat& stat : commit.stats) {
    ARROW_RETURN_NOT_OK(CheckGroup(rival, stat.group));
    if (footprint_.keys_in && !footprint_.keys_in(stat.group.partition).empty())
      to_search.insert(stat.group);
  }
  return Status::OK();
}

// The table's schema is that of the commit which began last.
Status ConflictCheck::CheckSchema(const hudi::Instant& rival, const hudi::CommitMetadata& commit,
                                  const std::string& own) {
  if (footprint_.changes_schema && !own.empty() && rival.time > own) {
    return Conflict("commit ", rival.time, " would hide this write's new columns");
  }
  if (commit.is_service || commit.schema.empty() || commit.schema == footprint_.schema)
    return Status::OK();
  ARROW_ASSIGN_OR_RAISE(const schema::TableSchema theirs,
                        schema::TableSchema::FromAvro(commit.schema));
  ARROW_ASSIGN_OR_RAISE(const schema::TableSchema known,
                        schema::TableSchema::FromAvro(footprint_.schema));
  if (theirs.data->Equals(*known.data)) return Status::OK();
  newer_schema_ = theirs.data_avro;
  if (footprint_.is_service) return Status::OK();
  return Conflict("commit ", rival.time, " has changed the table's columns meanwhile");
}

// Hudi lets two writers put one new key into two groups.
Status ConflictCheck::CheckKeysAreAbsent(const hudi::Timeline& now,
                                         const std::set<hudi::FileGroupId>& groups) const {
  if (groups.empty()) return Status::OK();
  const scan::Snapshot current{
      .config = snapshot_.config, .timeline = now, .schema = snapshot_.schema};
  ARROW_ASSIGN_OR_RAISE(const scan::GroupFiles files, scan::ListChosenGroups(context_, groups));
  ARROW_ASSIGN_OR_RAISE(const std::vector<scan::FileSlice> slices,
                        scan::SlicesOf(context_, current, files));
  for (auto begin = slices.begin(), end = begin; begin != slices.end(); begin = end) {
    const std::string& partition = begin->group.partition;
    while (end != slices.end() && end->group.partition == partition) ++end;
    for (const spine::RowSet& keys : footprint_.keys_in(partition)) {
      ARROW_ASSIGN_OR_RAISE(const bool is_taken,
                            HoldsAnyKey(context_, current, {begin, end}, keys));
      if (is_taken)
        return Conflict("another writer has inserted one of this write's keys meanwhile");
    }
  }
  return Status::OK();
}

}  // namespace weir::txn
