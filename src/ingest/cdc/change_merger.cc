#include "ingest/cdc/change_merger.h"

#include <arrow/array/array_base.h>
#include <arrow/array/util.h>
#include <arrow/record_batch.h>

#include "ingest/cdc/key_moves.h"
#include "ingest/cdc/log_position.h"
#include "schema/column_names.h"
#include "schema/type_conversion.h"

namespace weir::ingest {
namespace {

class ChangeMerger {
 public:
  ChangeMerger(const Context& context, const scan::Snapshot& table, spine::Spine& events,
               const MergeRequest& request, RememberedChanges& remembered)
      : context_(context),
        table_(table),
        rule_(table.merge_rule()),
        note_column_(rule_.first_payload_column()),
        events_(events),
        remembered_(remembered),
        request_(request) {
    for (size_t column = note_column_ + 1;
         const std::string& name : table.schema.data->field_names())
      column_by_name_[schema::FoldedName(name)] = column++;
  }

  Result<MergedChanges> Run() {
    if (request_.load != nullptr) ARROW_RETURN_NOT_OK(AddWhatLoadNeeds());
    if (request_.may_have_holes || request_.may_repeat_deletes || !request_.last_delete.empty())
      ARROW_RETURN_NOT_OK(AddWhatHolesNeed());
    ARROW_ASSIGN_OR_RAISE(const Lease lease, context_.work->Admit(1));
    result_.rows = std::make_shared<spine::Spine>(nullptr, context_.work);
    ARROW_RETURN_NOT_OK(Fold([&](std::string_view) -> Result<Limits> { return Limits{""}; },
                             [&](std::vector<RowState>& states) { return Emit(states); }));
    ARROW_RETURN_NOT_OK(result_.rows->Seal());
    return std::move(result_);
  }

 private:
  using Limits = std::vector<std::string_view>;

  EventNote NoteOf(const VersionRef& version) const {
    return version.op() == kCarriedRow ? EventNote()
                                       : EventNote::Parse(version.TextAt(note_column_));
  }

  RowState EmptyState() const { return {rule_, request_.has_positions}; }

  // `visit` gets each version, and what is remembered of its key.
  template <typename Visit, typename EndChunk>
  Status Walk(const Visit& visit, const EndChunk& end_chunk) const {
    RememberedChanges::Cursor cursor = remembered_.Walk();
    return ForEachChunk(*events_.ScanAll(0, context_.sizes().chunk), [&](const Chunk& chunk) {
      for (VersionRef version{std::make_shared<Chunk>(chunk)}; version.row < RowCount(chunk);
           ++version.row) {
        ARROW_ASSIGN_OR_RAISE(const VersionRef known, cursor.Find(version.key()));
        ARROW_RETURN_NOT_OK(visit(version, known));
      }
      return end_chunk();
    });
  }

  Holes HolesOf(const VersionRef& version, const VersionRef& known) const {
    if (!request_.has_positions) return {};
    if (version.op() == kCarriedRow) return ParseHoles(version.TextAt(note_column_), version);
    if (version.op() != kStoredRow) return HolesOfEvent(NoteOf(version), version);
    return known && known.position() == version.position()
               ? ParseHoles(RememberedChanges::HolesOf(known), version)
               : Holes();
  }

  Standing StandingOf(const VersionRef& version, const VersionRef& known) const {
    if (request_.load == nullptr) return Standing::kChanged;
    if (version.op() != kStoredRow)
      return NoteOf(version).kind == EventNote::kLoaded ? Standing::kLoaded : Standing::kChanged;
    return !known && request_.load->MayBeStored(version) ? Standing::kLoadedAndStored
                                                         : Standing::kChanged;
  }

  bool LosesToDelete(const VersionRef& version, const VersionRef& known) const {
    if (!known || !hudi::IsDelete(known.op()) || version.op() == kStoredRow) return false;
    return NoteOf(version).kind == EventNote::kLoaded ||
           !rule_(*version.chunk, version.row, *known.chunk, known.row);
  }

  // For each key, `limits_of` gives some positions, and for each of those `take` gets the row as it
  // was before that. An empty one is no limit. It gets the rows of many keys at once.
  template <typename LimitsOf, typename Take>
  Status Fold(const LimitsOf& limits_of, const Take& take) {
    std::vector<RowState> states;
    Limits limits;  // Of the key that is being folded, whose states are the last.
    std::optional<std::string> key;
    const auto add = [&](const VersionRef& version, const VersionRef& known) {
      if (key != version.key()) {
        key = version.key();
        ARROW_ASSIGN_OR_RAISE(limits, limits_of(*key));
        states.resize(states.size() + limits.size(), EmptyState());
      }
      if (LosesToDelete(version, known)) return Status::OK();
      const EventNote note = NoteOf(version);
      for (size_t i = 0; i < limits.size(); ++i) {
        if (!limits[i].empty() && version.position() >= limits[i]) continue;
        RowState& state = states[states.size() - limits.size() + i];
        state.Add(version, HolesOf(version, known), StandingOf(version, known));
        if (!note.columns.empty()) state.NoteEventWithHoles(note.event);
      }
      return Status::OK();
    };
    ARROW_RETURN_NOT_OK(Walk(add, [&] {
      std::vector<RowState> open(states.end() - std::ssize(limits), states.end());
      states.resize(states.size() - limits.size(), EmptyState());
      std::vector<RowState> done = std::exchange(states, std::move(open));
      return take(done);
    }));
    return take(states);
  }

  // As versions with the table's columns, each with the values of its holes.
  Result<Chunk> Assemble(std::span<const RowState* const> states, bool with_erasures) const {
    std::vector<const VersionRef*> rows;
    std::map<size_t, std::vector<std::pair<size_t, const VersionRef*>>> fillings;
    for (const RowState* state : states) {
      if (with_erasures && state->erasure()) rows.push_back(&state->erasure());
      for (const Hole& hole : state->holes()) {
        if (const auto column = column_by_name_.find(hole.column); column != column_by_name_.end())
          fillings[column->second].emplace_back(rows.size(), &hole.value);
      }
      rows.push_back(&state->row());
    }
    ARROW_ASSIGN_OR_RAISE(Chunk chunk,
                          GatherVersions(rows, 0, rows[0]->chunk->size(), context_.pool()));
    for (const auto& [column, filled] : fillings) {
      std::vector<const VersionRef*> values = rows;
      for (const auto& [row, value] : filled) values[row] = value;
      ARROW_ASSIGN_OR_RAISE(const Chunk one,
                            GatherVersions(values, column, column + 1, context_.pool()));
      chunk[column] = one[0];
    }
    return chunk;
  }

  bool IsWorthRemembering(const RowState& state) const {
    const VersionRef& row = state.row();
    if (!hudi::IsDelete(row.op())) {
      return !state.holes().empty() ||
             (request_.load != nullptr && state.standing() == Standing::kChanged &&
              request_.load->Reaches(row));
    }
    if (rule_.ordering_columns() == 0) return request_.load_may_follow;
    return !hudi::LacksOrdering(*row.chunk, row.row, rule_.ordering_columns());
  }

  // Deletes the keys of those rows without an ordering value, which makes way for any row.
  Status EmitErasures(std::span<const RowState* const> states) {
    if (states.empty()) return Status::OK();
    ARROW_ASSIGN_OR_RAISE(Chunk rows, Assemble(states, /*with_erasures=*/false));
    ARROW_ASSIGN_OR_RAISE(rows[hudi::kOpColumn],
                          hudi::MakeOps(hudi::RowOp::kDelete, RowCount(rows), context_.pool()));
    for (const std::string& path : table_.config.ordering) {
      ColumnPtr& column = rows[column_by_name_.at(schema::FoldedName(schema::RootOfPath(path)))];
      ARROW_ASSIGN_OR_RAISE(const auto nulls,
                            arrow::MakeArrayOfNull(column->type, column->length, context_.pool()));
      column = nulls->data();
    }
    return result_.rows->InsertWhole(rows, arrival_++);
  }

  Status Emit(std::vector<RowState>& states) {
    std::erase_if(states, [](const RowState& state) {
      return !state.row() || state.row().op() == kCarriedRow || state.is_stored();
    });
    std::vector<const RowState*> all;
    std::vector<const RowState*> overriding;
    std::vector<RememberedChanges::Entry> to_remember;
    for (const RowState& state : states) {
      all.push_back(&state);
      if (state.overrides_stored()) overriding.push_back(&state);
      if (IsWorthRemembering(state))
        to_remember.push_back({state.row(), HolesToText(state.holes())});
      if (state.row().op() == kStoredRow || std::ranges::all_of(state.holes(), &Hole::is_filled))
        continue;
      result_.lacks_values = true;
      for (const uint64_t event : state.events_with_holes())
        ARROW_RETURN_NOT_OK(request_.lacking->Add(event));
    }
    if (all.empty() || result_.lacks_values) return Status::OK();
    ARROW_RETURN_NOT_OK(remembered_.Note(to_remember));
    ARROW_RETURN_NOT_OK(EmitErasures(overriding));
    ARROW_ASSIGN_OR_RAISE(const Chunk rows, Assemble(all, /*with_erasures=*/true));
    return result_.rows->InsertWhole(rows, arrival_++);
  }

  static KeyMove CreateAt(std::string_view position, std::string_view key) {
    return {.place = PlaceOf(position),
            .new_key = std::string(key),
            .created_at = std::string(position)};
  }

  // Adds the moves whose create has been committed without its delete.
  Status NoteEarlierCreates(KeyMoves& halves) {
    return ForEachChunk(*remembered_.Read(), [&](const Chunk& chunk) {
      for (VersionRef known{std::make_shared<Chunk>(chunk)}; known.row < RowCount(chunk);
           ++known.row) {
        const std::string_view text = RememberedChanges::HolesOf(known);
        if (!text.ends_with(static_cast<char>(PositionRank::kBeforeMove)) &&
            text.find(std::string{static_cast<char>(PositionRank::kBeforeMove), ','}) ==
                std::string_view::npos) {
          continue;
        }
        for (const Hole& hole : ParseHoles(text, known)) {
          if (!hole.awaits_move()) continue;
          ARROW_RETURN_NOT_OK(
              halves.Add(CreateAt(WithRank(hole.since, PositionRank::kChange), known.key())));
        }
      }
      return Status::OK();
    });
  }

  // Adds to `wanted` the keys of the versions that `wants`.
  template <typename Wants>
  Status Want(spine::Spine& wanted, const Wants& wants) {
    std::vector<VersionRef> versions;
    return Walk(
        [&](const VersionRef& version, const VersionRef& known) {
          ARROW_ASSIGN_OR_RAISE(const bool is_wanted, wants(version, known));
          if (is_wanted) versions.push_back(version);
          return Status::OK();
        },
        [&] {
          std::vector<const VersionRef*> all(versions.size());
          std::ranges::transform(versions, all.begin(),
                                 [](const VersionRef& version) { return &version; });
          if (all.empty()) return Status::OK();
          ARROW_ASSIGN_OR_RAISE(
              const Chunk keys,
              GatherVersions(all, 0, rule_.first_payload_column(), context_.pool()));
          versions.clear();
          return wanted.InsertWhole(keys, arrival_++);
        });
  }

  // Joins the creates in `halves` to the deletes of the batch.
  Status PairMoves(KeyMoves& halves, KeyMoves& moves) {
    const bool has_creates = halves.size() > 0;
    const auto note_delete = [&](const VersionRef& version, const VersionRef&) {
      if (!hudi::IsDelete(version.op()) ||
          !(has_creates || version.position() == request_.last_delete))
        return Status::OK();
      return halves.Add({PlaceOf(version.position()), std::string(version.key()),
                         std::string(version.position())});
    };
    ARROW_RETURN_NOT_OK(Walk(note_delete, [] { return Status::OK(); }));
    ARROW_ASSIGN_OR_RAISE(KeyMoves::Cursor cursor, halves.Read());
    while (true) {
      ARROW_ASSIGN_OR_RAISE(std::optional<KeyMove> move, cursor.Next());
      if (!move) return Status::OK();
      // The statements of a compressed transaction of MySQL's share their places.
      bool is_ambiguous = false;
      const auto join = [&](std::string& key, std::string& at, const std::string& other_key,
                            const std::string& other_at) {
        if (other_key.empty()) return;
        is_ambiguous |= !key.empty() && key != other_key;
        key = other_key;
        at = std::max(at, other_at);
      };
      while (true) {
        ARROW_ASSIGN_OR_RAISE(const std::optional<KeyMove> half, cursor.NextAt(move->place));
        if (!half) break;
        join(move->old_key, move->deleted_at, half->old_key, half->deleted_at);
        join(move->new_key, move->created_at, half->new_key, half->created_at);
      }
      if (is_ambiguous) continue;
      if (!move->new_key.empty()) ARROW_RETURN_NOT_OK(CarryDeletedRow(*move));
      if (!move->old_key.empty() &&
          (!move->new_key.empty() || move->deleted_at == request_.last_delete))
        ARROW_RETURN_NOT_OK(moves.Add(*move));
    }
  }

  Status WantKeysOf(KeyMoves& moves, spine::Spine& wanted) {
    ARROW_ASSIGN_OR_RAISE(KeyMoves::Cursor cursor, moves.Read());
    while (true) {
      StringColumnBuilder keys(context_.pool());
      StringColumnBuilder positions(context_.pool());
      int64_t count = 0;
      for (int64_t bytes = 0; bytes < context_.sizes().chunk;) {
        ARROW_ASSIGN_OR_RAISE(const std::optional<KeyMove> move, cursor.Next());
        if (!move) break;
        for (const std::string* key : {&move->old_key, &move->new_key}) {
          if (key->empty()) continue;
          keys.Append(*key);
          positions.Append(move->place);
          bytes += std::ssize(*key) + std::ssize(move->place);
          ++count;
        }
      }
      if (count == 0) return Status::OK();
      ARROW_ASSIGN_OR_RAISE(ColumnPtr ops,
                            hudi::MakeOps(hudi::RowOp::kUpsert, count, context_.pool()));
      ARROW_RETURN_NOT_OK(
          wanted.InsertWhole({keys.Finish(), std::move(ops), positions.Finish()}, arrival_++));
    }
  }

  // Adds the stored rows that have or can fill holes to the events, and the rows that have moved.
  Status AddWhatHolesNeed() {
    spine::Spine wanted(rule_, context_.work);
    auto moves = std::make_unique<KeyMoves>(context_, &KeyMove::old_key);
    {
      ARROW_ASSIGN_OR_RAISE(const Lease lease, context_.work->Admit(1));
      KeyMoves halves(context_, &KeyMove::place);
      ARROW_RETURN_NOT_OK(NoteEarlierCreates(halves));
      ARROW_RETURN_NOT_OK(
          Want(wanted, [&](const VersionRef& version, const VersionRef& known) -> Result<bool> {
            const EventNote note = NoteOf(version);
            if (note.kind == EventNote::kMoved)
              ARROW_RETURN_NOT_OK(halves.Add(CreateAt(version.position(), version.key())));
            return note.kind != EventNote::kNone ||
                   (request_.may_repeat_deletes && hudi::IsDelete(version.op())) ||
                   (known && !hudi::IsDelete(known.op()) && version.position() < known.position());
          }));
      if (halves.size() > 0 || !request_.last_delete.empty())
        ARROW_RETURN_NOT_OK(PairMoves(halves, *moves));
      ARROW_RETURN_NOT_OK(WantKeysOf(*moves, wanted));
      ARROW_RETURN_NOT_OK(wanted.Seal());
    }
    ARROW_RETURN_NOT_OK(AddStoredRows(wanted));
    ARROW_ASSIGN_OR_RAISE(const Lease lease, context_.work->Admit(1));
    return CarryMovedRows(std::move(moves));
  }

  // Adds the stored rows that a change may have to override, or that a late load must leave.
  Status AddWhatLoadNeeds() {
    FullLoad& load = *request_.load;
    if (!request_.has_loaded_rows && !load.has_bound()) return Status::OK();
    spine::Spine wanted(rule_, context_.work);
    {
      ARROW_ASSIGN_OR_RAISE(const Lease lease, context_.work->Admit(1));
      ARROW_RETURN_NOT_OK(
          Want(wanted, [&](const VersionRef& version, const VersionRef& known) -> Result<bool> {
            if (NoteOf(version).kind != EventNote::kLoaded)
              return !known && load.MayBeStored(version);
            load.Raise(version);
            return request_.is_load_late;
          }));
      ARROW_RETURN_NOT_OK(wanted.Seal());
    }
    if (request_.is_load_late) ARROW_RETURN_NOT_OK(load.NotePassedChanges(remembered_));
    return AddStoredRows(wanted);
  }

  void AddLeastPosition(Chunk& versions) const {
    const std::string least(1, static_cast<char>(PositionRank::kSnapshot));
    StringColumnBuilder positions(context_.pool());
    for (int64_t row = 0; row < RowCount(versions); ++row) positions.Append(least);
    const ColumnPtr column = positions.Finish();
    versions.insert(versions.begin() + hudi::kFirstOrderingColumn, column);
    versions.push_back(column);
  }

  Status AddStoredRows(const spine::Spine& wanted) {
    if (wanted.CountRows(0) == 0 || request_.ignores_stored_rows) return Status::OK();
    const scan::Snapshot* unordered = request_.unordered_table;
    const scan::Snapshot& stored = unordered != nullptr ? *unordered : table_;
    ARROW_ASSIGN_OR_RAISE(
        result_.groups_read,
        ReadStoredRows(
            context_, stored, wanted, stored.schema.data->field_names(), [&](Chunk rows) {
              if (unordered != nullptr) AddLeastPosition(rows);
              ARROW_ASSIGN_OR_RAISE(rows[hudi::kOpColumn],
                                    hudi::MakeOps(kStoredRow, RowCount(rows), context_.pool()));
              ARROW_RETURN_NOT_OK(
                  AppendNullColumns({arrow::field("", arrow::utf8())}, rows, context_.pool()));
              std::rotate(rows.begin() + static_cast<int64_t>(note_column_), rows.end() - 1,
                          rows.end());
              return events_.InsertWhole(rows, arrival_++);
            }));
    ARROW_ASSIGN_OR_RAISE(const Lease lease, context_.work->Admit(1));
    return events_.Seal();
  }

  // A row may move again, so this takes a round for each step of the longest way. A move waits for
  // the one before it, until what is still awaited will not come.
  Status CarryMovedRows(std::unique_ptr<KeyMoves> moves) {
    bool waits = true;
    for (int64_t awaited_before = -1; moves->size() > 0;) {
      Round round{std::make_unique<KeyMoves>(context_, &KeyMove::old_key), waits};
      ARROW_ASSIGN_OR_RAISE(KeyMoves::Cursor cursor, moves->Read());
      const auto limits_of = [&](std::string_view key) -> Result<Limits> {
        for (Limits positions;;) {
          ARROW_ASSIGN_OR_RAISE(std::optional<KeyMove> move, cursor.NextAt(key));
          if (!move) return positions;
          positions.emplace_back(round.open.emplace_back(std::move(*move)).deleted_at);
        }
      };
      ARROW_RETURN_NOT_OK(Fold(
          limits_of, [&](const std::vector<RowState>& states) { return Carry(states, round); }));
      ARROW_RETURN_NOT_OK(events_.Seal());
      moves = std::move(round.again);
      if (std::exchange(awaited_before, round.awaited) != round.awaited) continue;
      if (!std::exchange(waits, false)) break;
      awaited_before = -1;
    }
    return Status::OK();
  }

  struct Round {
    std::unique_ptr<KeyMoves> again;
    bool waits;
    int64_t awaited = 0;       // How many values are still to come.
    std::deque<KeyMove> open;  // It starts with the move of each state that is being folded.
  };

  Status Carry(const std::vector<RowState>& states, Round& round) {
    std::vector<const RowState*> live;
    std::vector<KeyMove> moves;
    std::vector<std::string> unknown;
    for (const RowState& state : states) {
      KeyMove move = std::move(round.open.front());
      round.open.pop_front();
      if (!state.row() || hudi::IsDelete(state.row().op())) continue;
      const int64_t awaited = std::ranges::count_if(state.holes(), &Hole::awaits_move);
      round.awaited += awaited;
      if (awaited > 0) ARROW_RETURN_NOT_OK(round.again->Add(move));
      if (awaited > 0 && round.waits) continue;
      Holes unfilled = state.holes();
      std::erase_if(unfilled, [](const Hole& hole) { return hole.is_filled(); });
      for (Hole& hole : unfilled) hole.since.clear();
      if (move.new_key.empty()) {
        ARROW_ASSIGN_OR_RAISE(const Chunk row,
                              Assemble(std::array{&state}, /*with_erasures=*/false));
        const Chunk values(row.end() - table_.schema.data->num_fields(), row.end());
        result_.deleted_last = {move.deleted_at, HolesToText(unfilled),
                                arrow::RecordBatch::Make(table_.schema.data, 1, values)};
        continue;
      }
      live.push_back(&state);
      moves.push_back(std::move(move));
      unknown.push_back(HolesToText(unfilled));
    }
    if (live.empty()) return Status::OK();
    ARROW_ASSIGN_OR_RAISE(const Chunk rows, Assemble(live, /*with_erasures=*/false));
    return AddCarried(moves, unknown, std::span(rows).last(table_.schema.data->num_fields()));
  }

  Status CarryDeletedRow(const KeyMove& move) {
    const std::optional<DeletedRow>& row = request_.deleted_before;
    if (!row || PlaceOf(row->position) != move.place) return Status::OK();
    ARROW_ASSIGN_OR_RAISE(const auto values,
                          schema::ConvertStored(*row->values, table_.schema.data, context_.pool()));
    return AddCarried({move}, {row->unknown}, values->column_data());
  }

  Status AddCarried(const std::vector<KeyMove>& moves, const std::vector<std::string>& unknown,
                    std::span<const ColumnPtr> values) {
    StringColumnBuilder keys(context_.pool());
    StringColumnBuilder positions(context_.pool());
    StringColumnBuilder holes(context_.pool());
    for (size_t i = 0; i < moves.size(); ++i) {
      keys.Append(moves[i].new_key);
      positions.Append(WithRank(moves[i].created_at, PositionRank::kMoved));
      holes.Append(unknown[i]);
    }
    ARROW_ASSIGN_OR_RAISE(ColumnPtr ops,
                          hudi::MakeOps(kCarriedRow, std::ssize(moves), context_.pool()));
    Chunk rows = {keys.Finish(), std::move(ops), positions.Finish(), holes.Finish()};
    rows.insert(rows.end(), values.begin(), values.end());
    return events_.InsertWhole(rows, arrival_++);
  }

  const Context& context_;
  const scan::Snapshot& table_;
  hudi::MergeRule rule_;
  size_t note_column_;
  std::map<std::string, size_t> column_by_name_;
  spine::Spine& events_;
  RememberedChanges& remembered_;
  const MergeRequest& request_;
  std::atomic<int64_t> arrival_ = INT64_MAX / 2;  // After all of the input.
  MergedChanges result_;
};

}  // namespace

Result<MergedChanges> MergeChanges(const Context& context, const scan::Snapshot& table,
                                   spine::Spine& events, const MergeRequest& request,
                                   RememberedChanges& remembered) {
  return ChangeMerger(context, table, events, request, remembered).Run();
}

}  // namespace weir::ingest
