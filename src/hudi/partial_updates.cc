#include <algorithm>
#include <array>
#include <deque>

#include "columns/gather.h"
#include "hudi/version_merger.h"

namespace weir::hudi {
namespace {

class Folder {
 public:
  Folder(const Chunk& versions, const Shapes& shapes, MergeRule rule, arrow::MemoryPool* pool)
      : versions_(versions),
        shapes_(shapes),
        shape_of_(versions.back()->GetValues<int32_t>(1)),
        rule_(rule),
        pool_(pool),
        picks_(versions.size() - 1, Picks(pool)) {}

  Result<Chunk> Fold() {
    const int64_t rows = RowCount(versions_);
    int64_t untouched = 0;  // Where the current run of base rows without log records began.
    for (int64_t row = 0, end = 0; row < rows; row = end) {
      end = EndOfKey(Strings(*versions_[kKeyColumn]), row, rows);
      if (shape_of_[row] == kBaseRowShape) continue;
      PickWhole(std::exchange(untouched, end), row);
      FoldKey(row, end);
    }
    PickWhole(untouched, rows);
    Chunk live;
    for (size_t i = 0; i < picks_.size(); ++i) {
      const std::array<const arrow::ArrayData*, 1> source = {versions_[i].get()};
      ARROW_ASSIGN_OR_RAISE(live.emplace_back(), picks_[i].rows() == 0
                                                     ? source[0]->Slice(0, 0)
                                                     : GatherColumn(source, picks_[i], pool_));
    }
    return live;
  }

 private:
  bool Deletes(int64_t row) const { return IsDelete(OpsOf(versions_)[row]); }
  bool Beats(int64_t later, int64_t earlier) const {
    return rule_(versions_, later, versions_, earlier);
  }

  void FoldKey(int64_t row, int64_t end) {
    layers_.assign(1, row);
    for (++row; row < end && shape_of_[row] != kBaseRowShape; ++row) {
      const bool mixes = !Deletes(row) && !Deletes(layers_.front());
      if (Beats(row, layers_.front())) {
        if (!mixes) layers_.clear();
        layers_.push_front(row);
      } else if (mixes) {
        layers_.push_back(row);
      }
    }
    if (row == end) PickLayers(layers_.front());
    for (; row < end; ++row)
      Beats(layers_.front(), row) ? PickLayers(row) : PickWhole(row, row + 1);
  }

  void PickWhole(int64_t begin, int64_t end) {
    for (Picks& column : picks_) column.Add(0, begin, end - begin);
  }

  // `rest` gives the columns that no layer has.
  void PickLayers(int64_t rest) {
    if (Deletes(layers_.front())) return;
    const size_t first = rule_.first_payload_column();
    for (size_t i = 0; i < picks_.size(); ++i) {
      const auto giver = std::ranges::find_if(
          layers_, [&](int64_t row) { return i < first || shapes_[shape_of_[row]][i - first]; });
      picks_[i].Add(0, giver != layers_.end() ? *giver : rest);
    }
  }

  const Chunk& versions_;
  const Shapes& shapes_;
  const int32_t* shape_of_;
  MergeRule rule_;
  arrow::MemoryPool* pool_;
  std::vector<Picks> picks_;    // For each column.
  std::deque<int64_t> layers_;  // The log records that make up the current key, the winner first.
};

}  // namespace

Result<Chunk> FoldPartialUpdates(const Chunk& versions, const Shapes& shapes, MergeRule rule,
                                 arrow::MemoryPool* pool) {
  return Folder(versions, shapes, rule, pool).Fold();
}

}  // namespace weir::hudi
