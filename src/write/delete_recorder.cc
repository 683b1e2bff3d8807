#include "write/delete_recorder.h"

#include <arrow/io/interfaces.h>

#include "columns/row_codec.h"
#include "index/key_lookup.h"
#include "spine/weighted/run_writer.h"
#include "state/commit_state.h"
#include "state/delete_entry.h"

namespace weir::write {
namespace {

bool NamesRun(const std::vector<state::DeleteRun>& runs, const state::DeleteRun& run) {
  return std::ranges::count(runs, run.file, &state::DeleteRun::file) > 0;
}

// A short text that sorts no lower, since a manifest is in every commit.
std::string ShortUpperBound(std::string bytes) {
  constexpr size_t kMostBytes = 96;
  for (size_t size = kMostBytes; size < bytes.size(); ++size) {
    if (bytes[size] != '\xFF') return bytes.substr(0, size) + '\xFF';
  }
  return bytes;
}

}  // namespace

Result<std::unique_ptr<DeleteRecorder>> DeleteRecorder::Start(const txn::Job& job,
                                                              const scan::Snapshot& snapshot,
                                                              Operation operation,
                                                              std::chrono::seconds keep_for) {
  const Context& context = job.context();
  ARROW_ASSIGN_OR_RAISE(index::RememberedDeletes stored,
                        index::RememberedDeletes::Load(context, snapshot));
  const bool forgets_all = operation == Operation::kOverwriteTable ||
                           job.options().remember_deletes == std::chrono::seconds(0);
  state::DeleteManifest emptied = stored.manifest();
  emptied.runs.clear();
  auto recorder = std::make_unique<DeleteRecorder>(
      context, snapshot,
      forgets_all ? index::RememberedDeletes(context, snapshot, {emptied}) : stored, keep_for);
  recorder->forgets_ = forgets_all || Overwrites(operation);
  recorder->has_changes_ = forgets_all && !stored.manifest().runs.empty();
  return recorder;
}

DeleteRecorder::DeleteRecorder(const Context& context, const scan::Snapshot& snapshot,
                               index::RememberedDeletes known, std::chrono::seconds keep_for)
    : context_(context),
      snapshot_(snapshot),
      known_(std::move(known)),
      keep_for_(keep_for),
      latest_(known_.manifest()) {}

void DeleteRecorder::Add(const SortedInput& input) {
  input_ = &input;
  has_own_deletes_ = input.ordered_deletes != nullptr && keep_for_.count() > 0 &&
                     !index::HasOrderingInKey(snapshot_.config);
  has_changes_ |= has_own_deletes_;
}

Status DeleteRecorder::SortOwnDeletes() {
  if (!has_own_deletes_) return Status::OK();
  const SortedInput& input = *input_;
  const state::DeleteManifest& base = known_.manifest();
  const int64_t until = known_.now() + 1 + keep_for_.count();
  spine::WeightedSpine entries(context_.work, spine::WeightedSpine::Life::kBrief);
  for (const auto& [destination, shard] : input.shards) {
    if (input.ordered_deletes->CountRows(shard.shard) == 0) continue;
    const state::DeleteScope scope(base.salt, known_.ScopeOf(destination.partition));
    // A delete without an ordering value would hide those of its key that have one.
    const auto deletes = shard.has_unordered_deletes
                             ? input.ordered_deletes->ScanAll(shard.shard, context_.sizes().chunk)
                             : input.ordered_deletes->Scan(shard.shard, context_.sizes().chunk);
    ARROW_RETURN_NOT_OK(ForEachChunk(*deletes, [&](const Chunk& versions) {
      const Chunk columns = index::OrderingOf(versions, snapshot_.merge_rule());
      const RowEncoder encoder(columns);
      const Strings keys(*versions[hudi::kKeyColumn]);
      std::string ordering;
      for (int64_t row = 0; row < RowCount(versions); ++row, ordering.clear()) {
        if (encoder.HasNull(row)) continue;
        encoder.Append(row, ordering);
        entries.Add(
            scope.Entry(HashWithSalt(base.salt, keys[row]), base.generation + 1, until, ordering),
            1);
      }
      return Status::OK();
    }));
  }
  ARROW_ASSIGN_OR_RAISE(const spine::Runs sorted, entries.Finish());
  entries_.insert(entries_.end(), sorted.begin(), sorted.end());
  return Status::OK();
}

void DeleteRecorder::Add(const std::vector<state::DeleteRun>& runs) {
  for (const state::DeleteRun& run : runs) entries_.push_back(run.Open(context_));
  has_changes_ |= !runs.empty();
}

Status DeleteRecorder::Forget(const std::set<std::string>& partitions) {
  const state::DeleteManifest& base = known_.manifest();
  if (base.runs.empty() || partitions.empty() || snapshot_.config.rows_can_move())
    return Status::OK();
  const int64_t until = std::ranges::max(base.runs, {}, &state::DeleteRun::until).until;
  spine::WeightedSpine marks(context_.work, spine::WeightedSpine::Life::kBrief);
  for (const std::string& partition : partitions)
    marks.Add(state::DeleteScope(base.salt, partition)
                  .Entry(state::kOverwriteMark, base.generation, until, ""),
              1);
  ARROW_ASSIGN_OR_RAISE(const spine::Runs sorted, marks.Finish());
  entries_.insert(entries_.end(), sorted.begin(), sorted.end());
  has_changes_ = true;
  return Status::OK();
}

Status DeleteRecorder::ForgetOverridden(const SortedInput& edits) {
  const state::DeleteManifest& base = known_.manifest();
  if (base.runs.empty() || edits.rows == 0) return Status::OK();
  const int64_t until = std::ranges::max(base.runs, {}, &state::DeleteRun::until).until;
  ARROW_ASSIGN_OR_RAISE(const Lease lease, context_.work->Admit(1));
  spine::WeightedSpine marks(context_.work, spine::WeightedSpine::Life::kBrief);
  for (const auto& [destination, shard] : edits.shards) {
    const std::string& partition = destination.partition;
    const state::DeleteScope scope(base.salt, known_.ScopeOf(partition));
    const auto all = edits.spine->ScanAll(shard.shard, context_.sizes().chunk);
    ARROW_RETURN_NOT_OK(ForEachChunk(*all, [&](const Chunk& versions) {
      auto late = MakePoolVector<uint32_t>(context_.pool());
      for (uint32_t row = 0; row < RowCount(versions); ++row) {
        if (!hudi::IsDelete(hudi::OpsOf(versions)[row])) late.push_back(row);
      }
      ARROW_RETURN_NOT_OK(known_.KeepLate(partition, versions, late));
      const Strings keys(*versions[hudi::kKeyColumn]);
      for (const uint32_t row : late)
        marks.Add(scope.Entry(HashWithSalt(base.salt, keys[row]), base.generation, until, ""), 1);
      has_changes_ |= !late.empty();
      return Status::OK();
    }));
  }
  ARROW_ASSIGN_OR_RAISE(const spine::Runs sorted, marks.Finish());
  entries_.insert(entries_.end(), sorted.begin(), sorted.end());
  return Status::OK();
}

std::function<Status()> DeleteRecorder::StoreTask(txn::InstantWriter& writer) {
  if (writer.instant().empty() || (!has_changes_ && known_.overwritten().empty())) return nullptr;
  return [this, &writer] { return Store(writer); };
}

std::function<Status()> DeleteRecorder::StorePartTask(txn::InstantWriter& writer) {
  if (!has_own_deletes_) return nullptr;
  return [this, &writer] {
    ARROW_RETURN_NOT_OK(SortOwnDeletes());
    return WriteFile(writer);
  };
}

Status DeleteRecorder::Store(txn::InstantWriter& writer) {
  ARROW_RETURN_NOT_OK(SortOwnDeletes());
  ARROW_RETURN_NOT_OK(Forget(known_.overwritten()));
  if (entries_.empty()) return Status::OK();
  const std::vector<state::DeleteRun>& stored = known_.manifest().runs;
  // Other engines' commits and archival will come between this one and the next that needs it.
  if (stored.empty())
    ARROW_RETURN_NOT_OK(state::StartKeepingState(*context_.storage, snapshot_.timeline));
  spine::Runs kept;
  std::map<const spine::Run*, state::DeleteRun> listed;
  for (const state::DeleteRun& run : stored)
    listed[kept.emplace_back(run.Open(context_)).get()] = run;
  for (const auto& run : spine::TakeDueRuns(kept, spine::SumOfBytes(entries_) / 2)) {
    merged_.push_back(listed.at(run.get()));
    entries_.push_back(run);
  }
  return WriteFile(writer);
}

Status DeleteRecorder::WriteFile(txn::InstantWriter& writer) {
  WEIR_ASSERT(!written_);
  state::DeleteRun run{.file = Concat(writer.instant(), "-", writer.run(), ".run")};
  const auto keeps = [&](std::string_view key) {
    const state::DeleteEntry entry(key.substr(state::kDeleteIndexBytes));
    if (entry.until <= known_.now()) return false;
    run.until = std::max(run.until, entry.until);
    if (entry.ordering > run.newest) run.newest = entry.ordering;
    run.has_patterns |= !entry.pattern.empty();
    return true;
  };
  const auto index_length = [](std::string_view) { return state::kDeleteIndexBytes; };
  ARROW_ASSIGN_OR_RAISE(auto file, writer.CreateOwnFile(JoinPath(state::kDeletesFolder, run.file)));
  const Result<spine::RunExtent> extent =
      spine::WriteRun(std::exchange(entries_, {}), index_length, *file, *context_.budget, keeps);
  ARROW_RETURN_NOT_OK(state::InDeleteRun(extent.status()));
  run.extent = *extent;
  run.newest = ShortUpperBound(std::move(run.newest));
  if (run.extent.rows > 0) written_ = std::move(run);
  return writer.CloseSoon(std::move(file));
}

Status DeleteRecorder::CheckRival(const hudi::Instant& rival, const hudi::CommitMetadata& commit) {
  if (state::IsOverwrite(commit) && (has_changes_ || !latest_.runs.empty()))
    return Conflict("commit ", rival.time, " has overwritten rows meanwhile");
  const auto state = commit.state.find(state::kDeletesState);
  if (state == commit.state.end()) return Status::OK();
  ARROW_ASSIGN_OR_RAISE(state::DeleteManifest theirs, state::DeleteManifest::Parse(state->second));
  if (theirs.generation <= latest_.generation) return Status::OK();
  bool collides = forgets_ || theirs.runs.empty() || (has_changes_ && theirs.salt != latest_.salt);
  if (!collides) ARROW_RETURN_NOT_OK(MakesRowsLate(theirs).Value(&collides));
  if (collides) return Conflict("commit ", rival.time, " has deleted keys of this write meanwhile");
  latest_ = std::move(theirs);
  return Status::OK();
}

Result<bool> DeleteRecorder::MakesRowsLate(state::DeleteManifest theirs) const {
  if (input_ == nullptr) return true;  // Other processes have the rows.
  std::erase_if(theirs.runs,
                [&](const state::DeleteRun& run) { return NamesRun(latest_.runs, run); });
  const index::RememberedDeletes added(context_, snapshot_, {std::move(theirs)});
  if (!added.MayConcern(input_->oldest)) return false;
  for (const auto& [destination, shard] : input_->shards) {
    ARROW_ASSIGN_OR_RAISE(
        const Lease lease,
        context_.work->Admit(1, index::LookupBytes(context_.sizes(), *input_->spine, shard.shard)));
    ARROW_ASSIGN_OR_RAISE(const bool is_late,
                          added.HasLateRow(destination.partition, {input_->spine, shard.shard}));
    if (is_late) return true;
  }
  return false;
}

void DeleteRecorder::Seal(hudi::CommitMetadata& commit) const {
  if (snapshot_.config.ordering.empty()) return;
  state::DeleteManifest manifest = latest_;
  std::erase_if(manifest.runs, [&](const state::DeleteRun& run) { return NamesRun(merged_, run); });
  if (written_) manifest.runs.push_back(*written_);
  if (has_changes_) ++manifest.generation;
  commit.state[state::kDeletesState] = manifest.ToString();
}

}  // namespace weir::write
