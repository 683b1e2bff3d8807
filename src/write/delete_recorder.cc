#include "write/delete_recorder.h"

#include <arrow/io/interfaces.h>

#include "base/text.h"
#include "format/commit_state.h"
#include "format/delete_entry.h"
#include "spine/row_codec.h"
#include "spine/run_tiers.h"
#include "spine/run_writer.h"
#include "write/router.h"

namespace weir {
namespace {

bool NamesRun(const std::vector<DeleteRun>& runs, const DeleteRun& run) {
  return std::ranges::count(runs, run.file, &DeleteRun::file) > 0;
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

Result<std::unique_ptr<DeleteRecorder>> DeleteRecorder::Start(const Job& job,
                                                              const Snapshot& snapshot,
                                                              Operation operation,
                                                              std::chrono::seconds keep_for) {
  const Context& context = job.context();
  ARROW_ASSIGN_OR_RAISE(RememberedDeletes stored, RememberedDeletes::Load(context, snapshot));
  const bool forgets_all = operation == Operation::kOverwriteTable ||
                           job.options().remember_deletes == std::chrono::seconds(0);
  DeleteManifest emptied = stored.manifest();
  emptied.runs.clear();
  auto recorder = std::make_unique<DeleteRecorder>(
      context, snapshot, forgets_all ? RememberedDeletes(context, snapshot, {emptied}) : stored,
      keep_for);
  recorder->forgets_ = forgets_all || Overwrites(operation);
  recorder->has_changes_ = forgets_all && !stored.manifest().runs.empty();
  return recorder;
}

DeleteRecorder::DeleteRecorder(const Context& context, const Snapshot& snapshot,
                               RememberedDeletes known, std::chrono::seconds keep_for)
    : context_(context),
      snapshot_(snapshot),
      known_(std::move(known)),
      keep_for_(keep_for),
      latest_(known_.manifest()) {}

void DeleteRecorder::Add(const SortedInput& input) {
  input_ = &input;
  has_own_deletes_ = input.ordered_deletes != nullptr && keep_for_.count() > 0 &&
                     !HasOrderingInKey(snapshot_.config);
  has_changes_ |= has_own_deletes_;
}

Status DeleteRecorder::SortOwnDeletes() {
  if (!has_own_deletes_) return Status::OK();
  const SortedInput& input = *input_;
  const DeleteManifest& base = known_.manifest();
  const int64_t until = known_.now() + 1 + keep_for_.count();
  WeightedSpine entries(context_.work, WeightedSpine::Life::kBrief);
  for (const auto& [destination, shard] : input.shards) {
    if (input.ordered_deletes->CountRows(shard.shard) == 0) continue;
    const DeleteScope scope(base.salt, known_.ScopeOf(destination.partition));
    // A delete without an ordering value would hide those of its key that have one.
    const auto deletes = shard.has_unordered_deletes
                             ? input.ordered_deletes->ScanAll(shard.shard, context_.sizes().chunk)
                             : input.ordered_deletes->Scan(shard.shard, context_.sizes().chunk);
    ARROW_RETURN_NOT_OK(ForEachChunk(*deletes, [&](const Chunk& versions) {
      const Chunk columns = OrderingOf(versions, snapshot_.merge_rule());
      const RowEncoder encoder(columns);
      const Strings keys(*versions[kKeyColumn]);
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
  ARROW_ASSIGN_OR_RAISE(const Runs sorted, entries.Finish());
  entries_.insert(entries_.end(), sorted.begin(), sorted.end());
  return Status::OK();
}

void DeleteRecorder::Add(const std::vector<DeleteRun>& runs) {
  for (const DeleteRun& run : runs) entries_.push_back(run.Open(context_));
  has_changes_ |= !runs.empty();
}

Status DeleteRecorder::Forget(const std::set<std::string>& partitions) {
  const DeleteManifest& base = known_.manifest();
  if (base.runs.empty() || partitions.empty() || snapshot_.config.rows_can_move())
    return Status::OK();
  const int64_t until = std::ranges::max(base.runs, {}, &DeleteRun::until).until;
  WeightedSpine marks(context_.work, WeightedSpine::Life::kBrief);
  for (const std::string& partition : partitions)
    marks.Add(DeleteScope(base.salt, partition).Entry(kOverwriteMark, base.generation, until, ""),
              1);
  ARROW_ASSIGN_OR_RAISE(const Runs sorted, marks.Finish());
  entries_.insert(entries_.end(), sorted.begin(), sorted.end());
  has_changes_ = true;
  return Status::OK();
}

std::function<Status()> DeleteRecorder::StoreTask(InstantWriter& writer) {
  if (writer.instant().empty() || (!has_changes_ && known_.overwritten().empty())) return nullptr;
  return [this, &writer] { return Store(writer); };
}

std::function<Status()> DeleteRecorder::StorePartTask(InstantWriter& writer) {
  if (!has_own_deletes_) return nullptr;
  return [this, &writer] {
    ARROW_RETURN_NOT_OK(SortOwnDeletes());
    return WriteFile(writer);
  };
}

Status DeleteRecorder::Store(InstantWriter& writer) {
  ARROW_RETURN_NOT_OK(SortOwnDeletes());
  ARROW_RETURN_NOT_OK(Forget(known_.overwritten()));
  if (entries_.empty()) return Status::OK();
  const std::vector<DeleteRun>& stored = known_.manifest().runs;
  // Other engines' commits and archival will come between this one and the next that needs it.
  if (stored.empty()) ARROW_RETURN_NOT_OK(StartKeepingState(*context_.storage, snapshot_.timeline));
  Runs kept;
  std::map<const Run*, DeleteRun> listed;
  for (const DeleteRun& run : stored) listed[kept.emplace_back(run.Open(context_)).get()] = run;
  for (const auto& run : TakeDueRuns(kept, SumOfBytes(entries_) / 2)) {
    merged_.push_back(listed.at(run.get()));
    entries_.push_back(run);
  }
  return WriteFile(writer);
}

Status DeleteRecorder::WriteFile(InstantWriter& writer) {
  DeleteRun run{.file = Concat(writer.instant(), "-", writer.run(), ".run")};
  const auto keeps = [&](std::string_view key) {
    const DeleteEntry entry(key.substr(kDeleteIndexBytes));
    if (entry.until <= known_.now()) return false;
    run.until = std::max(run.until, entry.until);
    if (entry.ordering > run.newest) run.newest = entry.ordering;
    run.has_patterns |= !entry.pattern.empty();
    return true;
  };
  const auto index_length = [](std::string_view) { return kDeleteIndexBytes; };
  ARROW_ASSIGN_OR_RAISE(auto file, writer.CreateOwnFile(JoinPath(kDeletesFolder, run.file)));
  const Result<RunExtent> extent =
      WriteRun(std::exchange(entries_, {}), index_length, *file, *context_.budget, keeps);
  ARROW_RETURN_NOT_OK(InDeleteRun(extent.status()));
  run.extent = *extent;
  run.newest = ShortUpperBound(std::move(run.newest));
  if (run.extent.rows > 0) written_ = std::move(run);
  return writer.CloseSoon(std::move(file));
}

Status DeleteRecorder::CheckRival(const Instant& rival, const CommitMetadata& commit) {
  if (IsOverwrite(commit) && (has_changes_ || !latest_.runs.empty()))
    return Conflict("commit ", rival.time, " has overwritten rows meanwhile");
  const auto state = commit.state.find(kDeletesState);
  if (state == commit.state.end()) return Status::OK();
  ARROW_ASSIGN_OR_RAISE(DeleteManifest theirs, DeleteManifest::Parse(state->second));
  if (theirs.generation <= latest_.generation) return Status::OK();
  bool collides = forgets_ || theirs.runs.empty() || (has_changes_ && theirs.salt != latest_.salt);
  if (!collides) ARROW_RETURN_NOT_OK(MakesRowsLate(theirs).Value(&collides));
  if (collides) return Conflict("commit ", rival.time, " has deleted keys of this write meanwhile");
  latest_ = std::move(theirs);
  return Status::OK();
}

Result<bool> DeleteRecorder::MakesRowsLate(DeleteManifest theirs) const {
  if (input_ == nullptr) return true;  // Other processes have the rows.
  std::erase_if(theirs.runs, [&](const DeleteRun& run) { return NamesRun(latest_.runs, run); });
  const RememberedDeletes added(context_, snapshot_, {std::move(theirs)});
  if (!added.MayConcern(*input_)) return false;
  for (const auto& [destination, shard] : input_->shards) {
    ARROW_ASSIGN_OR_RAISE(
        const Lease lease,
        context_.work->Admit(1, RoutingBytes(context_.sizes(), *input_->spine, shard.shard)));
    ARROW_ASSIGN_OR_RAISE(const bool is_late,
                          added.HasLateRow(destination.partition, {input_->spine, shard.shard}));
    if (is_late) return true;
  }
  return false;
}

void DeleteRecorder::Seal(CommitMetadata& commit) const {
  if (snapshot_.config.ordering.empty()) return;
  DeleteManifest manifest = latest_;
  std::erase_if(manifest.runs, [&](const DeleteRun& run) { return NamesRun(merged_, run); });
  if (written_) manifest.runs.push_back(*written_);
  if (has_changes_) ++manifest.generation;
  commit.state[kDeletesState] = manifest.ToString();
}

}  // namespace weir
