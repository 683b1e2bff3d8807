#include <arrow/array/array_base.h>
#include <arrow/array/util.h>
#include <arrow/compare.h>

#include <array>

#include "columns/gather.h"
#include "columns/string_column.h"
#include "scan/changes/slice_changes.h"

namespace weir::scan {
namespace {

class Differ : public ChunkStream {
 public:
  Differ(const Context& context, std::unique_ptr<ChunkStream> before,
         std::unique_ptr<ChunkStream> after, DiffLayout layout)
      : context_(context),
        before_{KeepKeysWhole(std::move(before), *context.executor, context.pool())},
        after_{KeepKeysWhole(std::move(after), *context.executor, context.pool())},
        layout_(std::move(layout)) {}

  Result<std::optional<Chunk>> Next() override {
    while (true) {
      ARROW_RETURN_NOT_OK(Refill(before_));
      ARROW_RETURN_NOT_OK(Refill(after_));
      if (before_.ended() && after_.ended()) return std::nullopt;
      Changes changes{Picks(context_.pool()), StringColumnBuilder(context_.pool())};
      do {
        DiffKey(changes);
      } while (before_.CanGoOn() && after_.CanGoOn());
      if (changes.picks.rows() == 0) continue;
      const Chunk old_rows = OutputOf(before_.ended() ? after_ : before_);
      const Chunk new_rows = OutputOf(after_.ended() ? before_ : after_);
      Chunk rows;
      if (!layout_.output.empty()) {
        changes.picks.RequireCopy();
        ARROW_ASSIGN_OR_RAISE(rows, Gather(std::array{&old_rows, &new_rows}, changes.picks,
                                           *context_.executor, context_.pool()));
      }
      rows.insert(rows.begin(), changes.kinds.Finish());
      return rows;
    }
  }

 private:
  struct Side {
    std::unique_ptr<ChunkStream> stream;
    Chunk chunk;  // Has no columns at the end of the stream.
    arrow::ArrayVector identity;
    int64_t at = 0;
    int64_t end = 0;
    std::vector<int64_t> rows;  // The live ones of the current key.

    bool ended() const { return chunk.empty(); }
    bool CanGoOn() const { return at < end || ended(); }
    Strings keys() const { return Strings(*chunk[hudi::kKeyColumn]); }
  };
  struct Changes {
    Picks picks;
    StringColumnBuilder kinds;

    void Add(size_t side, int64_t row, std::string_view kind) {
      picks.Add(side, row);
      kinds.Append(kind);
    }
  };

  Status Refill(Side& side) const {
    if (side.at < side.end) return Status::OK();
    side.chunk.clear();
    side.identity.clear();
    ARROW_ASSIGN_OR_RAISE(std::optional<Chunk> chunk, side.stream->Next());
    side.at = side.end = 0;
    if (!chunk) return Status::OK();
    side.chunk = std::move(*chunk);
    side.end = RowCount(side.chunk);
    for (const size_t i : layout_.identity)
      side.identity.push_back(arrow::MakeArray(side.chunk[i]));
    return Status::OK();
  }

  Chunk OutputOf(const Side& side) const {
    Chunk columns;
    for (const size_t i : layout_.output) columns.push_back(side.chunk[i]);
    return columns;
  }

  static void TakeKey(Side& side, bool has_key) {
    side.rows.clear();
    if (!has_key) return;
    for (const int64_t end = EndOfKey(side.keys(), side.at, side.end); side.at < end; ++side.at) {
      if (!hudi::IsDelete(hudi::OpsOf(side.chunk)[side.at])) side.rows.push_back(side.at);
    }
  }

  bool AreSame(int64_t old_row, int64_t new_row) const {
    const auto exactly = arrow::EqualOptions::Defaults().nans_equal(true).signed_zeros_equal(false);
    for (size_t i = 0; i < layout_.identity.size(); ++i) {
      const arrow::Array& left = *before_.identity[i];
      const arrow::Array& right = *after_.identity[i];
      const bool is_text =
          left.type_id() == arrow::Type::STRING && left.IsValid(old_row) && right.IsValid(new_row);
      if (is_text ? Strings(*left.data())[old_row] != Strings(*right.data())[new_row]
                  : !left.RangeEquals(right, old_row, old_row + 1, new_row, exactly)) {
        return false;
      }
    }
    return true;
  }

  // An append can leave a key in a file more than once.
  void DiffKey(Changes& changes) {
    int order = before_.ended() ? 1 : -1;
    if (!before_.ended() && !after_.ended())
      order = before_.keys()[before_.at].compare(after_.keys()[after_.at]);
    TakeKey(before_, order <= 0);
    TakeKey(after_, order >= 0);
    std::vector<int64_t>& gone = before_.rows;
    std::vector<int64_t>& come = after_.rows;
    std::erase_if(gone, [&](int64_t old_row) {
      const auto same =
          std::ranges::find_if(come, [&](int64_t row) { return AreSame(old_row, row); });
      if (same == come.end()) return false;
      come.erase(same);
      return true;
    });
    for (size_t i = 0; i < std::max(gone.size(), come.size()); ++i) {
      if (i < gone.size()) changes.Add(0, gone[i], i < come.size() ? "update_before" : "delete");
      if (i < come.size()) changes.Add(1, come[i], i < gone.size() ? "update_after" : "insert");
    }
  }

  const Context& context_;
  Side before_;
  Side after_;
  DiffLayout layout_;
};

}  // namespace

std::unique_ptr<ChunkStream> DiffRows(const Context& context, std::unique_ptr<ChunkStream> before,
                                      std::unique_ptr<ChunkStream> after, DiffLayout layout) {
  return std::make_unique<Differ>(context, std::move(before), std::move(after), std::move(layout));
}

}  // namespace weir::scan
