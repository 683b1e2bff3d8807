#include "mirror/verify.h"

#include <arrow/record_batch.h>

#include "base/hash.h"
#include "columns/row_codec.h"
#include "columns/string_column.h"
#include "hudi/keys/record_key.h"
#include "mirror/continuity.h"
#include "mirror/postgres/receiver.h"
#include "mirror/postgres/snapshot.h"
#include "mirror/rows/producers.h"
#include "mirror/selection.h"
#include "mirror/target.h"
#include "spine/spine.h"

// The source is read at one position, and a running mirror's tables at some later one. The keys
// that change in between are known from a slot of the comparison's own, and are left out.
namespace weir::mirror {
namespace {

// Sorts the rows of both sides by key, each as a hash of its values.
class RowTally {
 public:
  enum Side : char { kSource = 's', kTable = 't', kChanged = 'c' };

  // The arguments must outlive it.
  RowTally(const Context& context, const hudi::TableConfig& config, const Layout& layout)
      : context_(context), config_(config), layout_(layout), rows_(nullptr, context.work) {}

  Status Add(Side side, const arrow::RecordBatch& batch) {
    const RowEncoder encoder(batch.column_data());
    StringColumnBuilder digests(context_.pool());
    StringColumnBuilder sides(context_.pool());
    std::string bytes;
    for (int64_t row = 0; row < batch.num_rows(); ++row) {
      bytes.clear();
      encoder.Append(row, bytes);
      const auto digest = Hash128(bytes);
      digests.Append({digest.data(), digest.size()});
      sides.Append(std::string(1, side));
    }
    Chunk chunk = {digests.Finish(), nullptr, sides.Finish()};
    chunk[1] = chunk[0];
    if (!config_.key.empty())
      ARROW_RETURN_NOT_OK(
          hudi::MakeRecordKeys(config_, batch, context_.pool()).Value(chunk.data()));
    return rows_.InsertWhole(chunk, arrival_++);
  }

  // Gives the reason if the rows are not as the table stores them.
  Result<std::string> AddAll(Side side, std::vector<RowProducer> producers) {
    ARROW_ASSIGN_OR_RAISE(const Lease lease, context_.work->Admit(1));
    RowFeed feed(layout_, Extras::kNone, "", std::move(producers));
    while (true) {
      const Result<std::shared_ptr<arrow::RecordBatch>> batch = feed.NextBatch(context_);
      if (!feed.upset().reason.empty()) return feed.upset().reason;
      ARROW_RETURN_NOT_OK(batch);
      if (*batch == nullptr) return "";
      ARROW_RETURN_NOT_OK(Add(side, **batch));
    }
  }

  Status Count(MirrorCheck& check) {
    ARROW_ASSIGN_OR_RAISE(const Lease lease, context_.work->Admit(1));
    ARROW_RETURN_NOT_OK(rows_.Seal());
    OneKey open;
    ARROW_RETURN_NOT_OK(
        ForEachChunk(*rows_.ScanAll(0, context_.sizes().chunk), [&](const Chunk& chunk) {
          const Strings keys(*chunk[0]);
          const Strings digests(*chunk[1]);
          const Strings sides(*chunk[2]);
          for (int64_t row = 0; row < RowCount(chunk); ++row) {
            if (keys[row] != open.key) {
              Judge(std::exchange(open, {std::string(keys[row]), std::string(digests[row])}),
                    check);
            }
            open.has_changed |= sides[row][0] == kChanged;
            open.differs |= digests[row] != open.digest;
            open.in_source += sides[row][0] == kSource ? 1 : 0;
            open.in_table += sides[row][0] == kTable ? 1 : 0;
          }
          return Status::OK();
        }));
    Judge(open, check);
    return Status::OK();
  }

 private:
  struct OneKey {
    std::string key;
    std::string digest;
    int64_t in_source = 0;
    int64_t in_table = 0;
    bool differs = false;
    bool has_changed = false;
  };

  void Judge(const OneKey& one, MirrorCheck& check) const {
    constexpr size_t kMostKeys = 10;
    check.rows += one.in_source;
    check.skipped += one.has_changed ? 1 : 0;
    if (one.has_changed || (one.in_source == one.in_table && !one.differs)) return;
    check.missing += std::max<int64_t>(one.in_source - one.in_table, 0);
    check.extra += std::max<int64_t>(one.in_table - one.in_source, 0);
    check.different += one.differs ? 1 : 0;
    if (!config_.key.empty() && check.keys.size() < kMostKeys) check.keys.push_back(one.key);
  }

  const Context& context_;
  const hudi::TableConfig& config_;
  const Layout& layout_;
  spine::Spine rows_;
  int64_t arrival_ = 0;
};

// Empty if the rows of the mark's table are all that the log has not changed since.
std::string DriftSince(const TableMark& mark, const SourceTable& source) {
  const Drift drift = Drift::Between(mark.table, source);
  return drift.new_leaves.empty() ? drift.reason_to_copy : "it has a new partition";
}

class Verifier {
 public:
  Verifier(const Root& root, Database& database, Connection control, MirrorState state)
      : root_(root), database_(database), control_(std::move(control)), state_(std::move(state)) {}

  Result<std::vector<MirrorCheck>> Run() {
    ARROW_ASSIGN_OR_RAISE(const std::vector<ListedTable> all, ListTables(control_));
    const Selection selection = Selection::Of(state_.selection, all);
    std::vector<MirrorCheck> checks;
    for (const auto& [folder, table] : selection.tables) {
      if (snapshot_ == nullptr) ARROW_RETURN_NOT_OK(TakeSnapshot());
      MirrorCheck& check = checks.emplace_back(MirrorCheck{.table = table.full_name()});
      const Result<std::string> problem = Compare(*snapshot_, folder, table.oid, check);
      if (!Is(ErrorKind::kInvalidInput, problem.status())) ARROW_RETURN_NOT_OK(problem);
      check.problem = problem.ValueOr(problem.status().message());
      if (is_reading_) snapshot_ = nullptr;
    }
    return checks;
  }

 private:
  Status TakeSnapshot() {
    receiver_ = nullptr;
    changes_.clear();
    const std::string slot = TemporarySlotOf(root_, state_.slot);
    ARROW_ASSIGN_OR_RAISE(
        DatabaseSnapshot snapshot,
        DatabaseSnapshot::Take(database_, slot, state_.slot, /*keeps_slot=*/true));
    ARROW_ASSIGN_OR_RAISE(Connection replication, snapshot.TakeSlotSession(database_));
    received_ = snapshot.position();
    snapshot_ = std::make_unique<DatabaseSnapshot>(std::move(snapshot));
    is_reading_ = false;
    while (true) {
      ARROW_ASSIGN_OR_RAISE(const std::optional<Slot> own, Slot::Find(control_, state_.slot));
      ARROW_ASSIGN_OR_RAISE(state_, root_.LoadState());
      if (state_.applied >= received_) break;
      if (!own || own->user.empty()) return Status::OK();
      ARROW_RETURN_NOT_OK(Pause(std::chrono::milliseconds(200)));
    }
    return Receiver::Start(database_, std::move(replication), slot, state_.slot, received_,
                           INT64_MAX)
        .Value(&receiver_);
  }

  // Those from the snapshot up to `position` at least.
  Result<ChangeLog> ChangesOf(Oid table, Lsn position) {
    MemoryBudget& budget = *root_.context().budget;
    while (receiver_ != nullptr && received_ < position) {
      constexpr std::chrono::milliseconds kWait(100);
      ARROW_RETURN_NOT_OK(receiver_->Wait(kWait, [&](const Receiver::Progress& progress) {
        return progress.position >= position;
      }));
      ARROW_ASSIGN_OR_RAISE(std::optional<Received> more, receiver_->Take(kWait));
      if (!more) continue;
      receiver_->Confirm(received_ = more->position);
      for (auto& [oid, log] : more->tables)
        ARROW_RETURN_NOT_OK(changes_.try_emplace(oid, budget).first->second.Append(std::move(log)));
    }
    auto own = changes_.extract(table);
    return own ? std::move(own.mapped()) : ChangeLog(budget);
  }

  using Stored = std::pair<hudi::TableConfig, std::optional<TableMark>>;

  static Result<Stored> Load(const engine::Engine& table, const Context& context) {
    Result<Stored> stored = table.WithSnapshot([&](const scan::Snapshot& now) -> Result<Stored> {
      ARROW_ASSIGN_OR_RAISE(const state::Checkpoint checkpoint,
                            state::Checkpoint::Load(context, now.config, now.timeline));
      ARROW_ASSIGN_OR_RAISE(std::optional<TableMark> mark, MarkIn(checkpoint));
      return Stored(now.config, std::move(mark));
    });
    return Is(ErrorKind::kNotFound, stored.status()) ? Stored() : stored;
  }

  // Gives the problem, if the rows cannot be compared.
  Result<std::string> Compare(DatabaseSnapshot& snapshot, const std::string& folder, Oid oid,
                              MirrorCheck& check) {
    constexpr const char* kChangedMeanwhile =
        "it has been altered or truncated meanwhile; try again";
    ARROW_ASSIGN_OR_RAISE(const engine::Engine table, root_.OpenTable(folder));
    const Context context = table.context().WithWorkspace();
    ARROW_ASSIGN_OR_RAISE(const Stored before, Load(table, context));
    ARROW_ASSIGN_OR_RAISE(const std::optional<SourceTable> source, snapshot.Describe(oid));
    if (!source) return kChangedMeanwhile;
    if (!source->problem.empty()) return source->problem;
    if (!before.second || before.second->progress) return "it has not been copied yet";
    if (const std::string reason = DriftSince(*before.second, *source); !reason.empty())
      return "it is to be copied again, since " + reason;
    if (const auto known = state_.tables.find(folder);
        known != state_.tables.end() &&
        known->second.shown.state != MirroredTable::State::kFollowing)
      return known->second.shown.problem.empty() ? "it is being copied again"
                                                 : known->second.shown.problem;
    ARROW_ASSIGN_OR_RAISE(const Layout layout, Layout::Of(*source, before.second->text_columns));
    ARROW_ASSIGN_OR_RAISE(auto rows, table.handle().Read());
    if (!rows->schema()->Equals(*layout.columns) ||
        !std::ranges::is_permutation(before.first.key, layout.key))
      return "its columns or its key are not the source's";

    RowTally tally(context, before.first, layout);
    for (const auto& batch : *rows) {
      ARROW_RETURN_NOT_OK(batch);
      ARROW_RETURN_NOT_OK(tally.Add(RowTally::kTable, **batch));
    }
    rows = nullptr;
    ARROW_ASSIGN_OR_RAISE(const Stored after, Load(table, context));
    const TableMark mark = after.second.value_or(TableMark());
    if (!DriftSince(mark, *source).empty()) return kChangedMeanwhile;
    ARROW_ASSIGN_OR_RAISE(ChangeLog log, ChangesOf(oid, mark.position));
    if (log.last_truncate != 0) return kChangedMeanwhile;
    ARROW_ASSIGN_OR_RAISE(std::string problem,
                          tally.AddAll(RowTally::kChanged, LoggedChanges(std::move(log), 0)));
    if (!problem.empty()) return kChangedMeanwhile;
    is_reading_ = true;
    ARROW_ASSIGN_OR_RAISE(std::vector<RowProducer> copied, CopiedRows(snapshot, source->leaves));
    ARROW_ASSIGN_OR_RAISE(problem, tally.AddAll(RowTally::kSource, std::move(copied)));
    is_reading_ = !problem.empty();
    if (problem.empty()) ARROW_RETURN_NOT_OK(tally.Count(check));
    return problem;
  }

  const Root& root_;
  Database& database_;
  Connection control_;
  MirrorState state_;
  std::unique_ptr<DatabaseSnapshot> snapshot_;
  bool is_reading_ = false;             // A snapshot that was left so is of no more use.
  std::unique_ptr<Receiver> receiver_;  // Null if no mirror is running.
  std::map<Oid, ChangeLog> changes_;
  Lsn received_ = 0;
};

}  // namespace

Result<std::vector<MirrorCheck>> Verify(const Root& root, Database& database) {
  ARROW_ASSIGN_OR_RAISE(MirrorState state, root.LoadState());
  ARROW_ASSIGN_OR_RAISE(Connection control, Connection::Open(database));
  ARROW_RETURN_NOT_OK(CheckServer(control));
  return Verifier(root, database, std::move(control), std::move(state)).Run();
}

}  // namespace weir::mirror
