#include <array>

#include "base/text.h"
#include "columns/gather.h"
#include "write/intake/schema_change.h"
#include "write/routing/aligned_chunks.h"
#include "write/routing/missing_paths.h"

namespace weir::write {
namespace {

// A key may have more rows than fit in memory. So the last key of each chunk is carried over to the
// next as a single row, which has all that it has taken so far.
class CompletedRows : public ChunkStream {
 public:
  CompletedRows(const RowCompletion& how, std::unique_ptr<ChunkStream> rows,
                std::unique_ptr<ChunkStream> stored)
      : how_(how),
        nodes_(how.missing.nodes),
        pool_(how.context.pool()),
        rows_(std::move(rows)),
        stored_(std::move(stored)),
        aligned_(*rows_, *stored_),
        donors_(nodes_.size()),
        is_taken_(nodes_.size()) {}

  Result<std::optional<Chunk>> Next() override {
    while (true) {
      ARROW_ASSIGN_OR_RAISE(const std::optional<Chunk> marked, aligned_.Next());
      if (!marked && !has_winner_) return std::nullopt;
      Selection done(nodes_.size(), pool_);
      if (!marked) {
        ARROW_RETURN_NOT_OK(EndKey(done));
        return versions_[kCarried];
      }
      ARROW_RETURN_NOT_OK(Load(*marked));
      const Strings keys(*versions_[kInput][hudi::kKeyColumn]);
      for (int64_t row = 0; row < RowCount(*marked); ++row) {
        if (has_winner_ && keys[row] != WinningKey()) ARROW_RETURN_NOT_OK(EndKey(done));
        Take(row, aligned_.Find(keys[row]), how_.given.MarkOf(*marked, row));
      }
      std::optional<Chunk> whole;
      if (done.rows.rows() > 0) ARROW_RETURN_NOT_OK(Build(done).Value(&whole));
      ARROW_RETURN_NOT_OK(CarryOver());
      if (whole) return whole;
    }
  }

 private:
  enum Origin : uint8_t { kCarried, kInput, kStored };
  struct Place {
    Origin origin = kInput;
    int64_t row = 0;
  };
  struct Selection {
    Selection(size_t nodes, arrow::MemoryPool* pool) : rows(pool), values(nodes, Picks(pool)) {}

    Picks rows;
    std::vector<Picks> values;  // For each node.
  };

  std::string_view WinningKey() const {
    return Strings(*versions_[winner_.origin][hudi::kKeyColumn])[winner_.row];
  }

  void SetWhole(Origin origin, Chunk versions) {
    Chunk roots;
    for (const size_t root : how_.missing.roots)
      roots.push_back(versions[how_.rule.first_payload_column() + nodes_[root].field]);
    values_[origin] = how_.missing.Spread(roots);
    versions_[origin] = std::move(versions);
  }

  // An origin that has no rows gets the input's, since a gather wants them all.
  Status Load(const Chunk& marked) {
    ARROW_ASSIGN_OR_RAISE(Chunk versions, ConvertPayload(marked, how_.rule, how_.given.payload(),
                                                         how_.columns, pool_));
    if (!has_winner_) SetWhole(kCarried, versions);
    SetWhole(kInput, std::move(versions));
    const Chunk& stored = versions_[kStored] = aligned_.others();
    values_[kStored] =
        stored.empty()
            ? values_[kInput]
            : how_.missing.Spread({stored.end() - std::ssize(how_.missing.roots), stored.end()});
    return Status::OK();
  }

  // A row without an ordering value, be it a delete or an update of some columns, always applies.
  bool Beats(int64_t row, Place earlier) const {
    return hudi::LacksOrdering(versions_[kInput], row, how_.rule.ordering_columns()) ||
           how_.rule(versions_[kInput], row, versions_[earlier.origin], earlier.row);
  }

  void Take(int64_t row, std::optional<int64_t> stored_row, std::string_view mark) {
    if (has_winner_ && !Beats(row, winner_)) return;
    bool replaces =
        has_winner_ && !hudi::IsDelete(hudi::OpsOf(versions_[winner_.origin])[winner_.row]);
    stored_stands_ = stored_row && (!has_winner_ || stored_stands_);
    if (stored_row && stored_stands_) {
      std::ranges::fill(donors_, Place{kStored, *stored_row});
      stored_stands_ = !Beats(row, {kStored, *stored_row});
      replaces = true;
    }
    has_winner_ = true;
    winner_ = {kInput, row};
    const bool takes_nothing = !replaces || hudi::IsDelete(hudi::OpsOf(versions_[kInput])[row]);
    for (size_t node = 0; node < nodes_.size();) {
      const bool is_given = takes_nothing || GivenColumns::Gives(mark, nodes_[node].bit);
      // A struct that is missing or null settles all of its fields.
      const bool is_whole = !is_given || values_[kInput][node]->IsNull(row);
      for (const size_t end = is_whole ? nodes_[node].end : node + 1; node < end; ++node) {
        is_taken_[node] = !is_given;
        if (is_given) donors_[node] = winner_;
      }
    }
  }

  Status CheckNothingErased() const {
    constexpr size_t kMostNames = 20;
    std::vector<std::string> erased;
    for (size_t node = 0; node < nodes_.size() && erased.size() < kMostNames;) {
      const auto [origin, row] = donors_[node];
      if (is_taken_[node] && !values_[origin][node]->IsNull(row))
        erased.push_back(nodes_[node].path);
      node = is_taken_[node] ? nodes_[node].end : node + 1;
    }
    if (erased.empty()) return Status::OK();
    return InvalidInput(
        "the row with the key ", Quoted(WinningKey()), " lacks ", Join(erased, ", "),
        ", where the row that it replaces has ", erased.size() == 1 ? "a value" : "values",
        "; give ", Option("missing_columns", "keep"), " to keep such values, or ",
        Option("missing_columns", "null"), " to erase them, and the table will remember it");
  }

  void Select(Selection& selection) const {
    selection.rows.Add(winner_.origin, winner_.row);
    for (size_t node = 0; node < nodes_.size(); ++node)
      selection.values[node].Add(donors_[node].origin, donors_[node].row);
  }

  Status EndKey(Selection& done) {
    if (!how_.keeps && !stored_stands_) ARROW_RETURN_NOT_OK(CheckNothingErased());
    Select(done);
    has_winner_ = false;
    return Status::OK();
  }

  Status CarryOver() {
    Selection last(nodes_.size(), pool_);
    last.rows.RequireCopy();
    for (Picks& picks : last.values) picks.RequireCopy();
    Select(last);
    ARROW_ASSIGN_OR_RAISE(Chunk carried, Build(last));
    SetWhole(kCarried, std::move(carried));
    winner_ = {kCarried, 0};
    std::ranges::fill(donors_, winner_);
    return Status::OK();
  }

  Result<Chunk> Build(Selection& selection) const {
    ARROW_ASSIGN_OR_RAISE(
        Chunk versions, Gather(std::array{&versions_[kCarried], &versions_[kInput]}, selection.rows,
                               *how_.context.executor, pool_));
    for (const size_t root : how_.missing.roots) {
      ARROW_ASSIGN_OR_RAISE(versions[how_.rule.first_payload_column() + nodes_[root].field],
                            BuildNode(root, selection));
    }
    return versions;
  }

  Result<ColumnPtr> BuildNode(size_t node, Selection& selection) const {
    const bool has_fields = nodes_[node].end > node + 1;
    // The fields are put into the struct below, so it must be a copy that starts at 0.
    if (has_fields) selection.values[node].RequireCopy();
    const std::array<const arrow::ArrayData*, 3> sources = {
        values_[kCarried][node].get(), values_[kInput][node].get(), values_[kStored][node].get()};
    ARROW_ASSIGN_OR_RAISE(ColumnPtr column, GatherColumn(sources, selection.values[node], pool_));
    for (size_t child = node + 1; child < nodes_[node].end; child = nodes_[child].end) {
      ARROW_ASSIGN_OR_RAISE(column->child_data[nodes_[child].field], BuildNode(child, selection));
    }
    return column;
  }

  const RowCompletion& how_;
  const std::vector<MissingPaths::Node>& nodes_;
  arrow::MemoryPool* pool_;
  std::unique_ptr<ChunkStream> rows_;
  std::unique_ptr<ChunkStream> stored_;
  AlignedChunks aligned_;
  // By origin.
  std::array<Chunk, 3> versions_;
  std::array<Chunk, 3> values_;  // Of each node.

  // The current key.
  bool has_winner_ = false;
  Place winner_;                // Among the input's rows.
  bool stored_stands_ = false;  // The key has a stored row, which no input row has beaten.
  std::vector<Place> donors_;   // Where the value of each node comes from.
  std::vector<bool> is_taken_;  // Whether a node's donor is another row than the winner.
};

}  // namespace

std::unique_ptr<ChunkStream> RowCompletion::Apply(std::unique_ptr<ChunkStream> rows,
                                                  std::unique_ptr<ChunkStream> stored) const {
  return std::make_unique<CompletedRows>(*this, std::move(rows), std::move(stored));
}

}  // namespace weir::write
