#include "sql/functions/evaluator.h"

#include <array>

#include "base/arrow_internal.h"
#include "sql/functions/bits.h"
#include "sql/parse/tokens.h"

namespace weir::sql {
namespace {

ColumnPtr PickFrom(std::span<const arrow::ArrayData* const> sources, const Picks& picks,
                   arrow::MemoryPool* pool) {
  return OrThrow(GatherColumn(sources, picks, pool));
}

void AddSetRows(const Bits& bits, int64_t rows, int64_t first, Picks& picks) {
  VisitSetBitRunsVoid(bits.buffer->data(), 0, rows,
                      [&](int64_t row, int64_t count) { picks.Add(0, first + row, count); });
}

// Calls `visit` with each picked row and its place among them.
template <typename Visit>
void ForEachPicked(const Picks& picks, const Visit& visit) {
  int64_t place = 0;
  for (const Pick& range : picks.ranges()) {
    for (uint32_t row = range.row; row < range.row + range.count; ++row) visit(row, place++);
  }
}

bool IsTrue(const ColumnValues& flags, int64_t row) {
  return !flags.IsNull(row) && flags.Exact(row) != 0;
}

}  // namespace

ColumnPtr PickRows(const ColumnPtr& column, const Picks& picks, arrow::MemoryPool* pool) {
  return PickFrom(std::array<const arrow::ArrayData*, 1>{column.get()}, picks, pool);
}

ColumnPtr Evaluator::Evaluate(const Expr& expr) {
  switch (expr.kind) {
    case Expr::kColumn:
      return Column(expr.column);
    case Expr::kConstant:
      return expr.constant;
    case Expr::kCall:
      return Counted(Call(expr));
    case Expr::kCase:
      return Counted(Case(expr));
    default:
      return Chain(expr);
  }
}

ColumnPtr Evaluator::EvaluateWhole(const Expr& expr) {
  ColumnPtr result = Evaluate(expr);
  if (result->length == rows_) return result;
  Picks repeated(pool_);
  for (int64_t row = 0; row < rows_; ++row) repeated.Add(0, 0);
  return Counted(PickRows(result, repeated, pool_));
}

void Evaluator::Select(const Expr& condition, Picks& passing, int64_t first) {
  const ColumnPtr truth =
      condition.kind == Expr::kAnd ? Chain(condition, /*null_decides=*/true) : Evaluate(condition);
  AddSetRows(Bits::SetIn(*truth, rows_, pool_) &= Bits::ValidIn(*truth, rows_, pool_), rows_, first,
             passing);
}

ColumnPtr Evaluator::Counted(ColumnPtr made) const {
  if (made_bytes_ != nullptr) *made_bytes_ += BufferBytes({made});
  return made;
}

ColumnPtr Evaluator::Column(ColumnId id) {
  if (parent_ == nullptr) return all_.at(id);
  ColumnPtr& picked = picked_[id];
  if (picked == nullptr) picked = PickRows(parent_->Column(id), *picks_, pool_);
  return picked;
}

ColumnPtr Evaluator::Call(const Expr& call) {
  Chunk operands;
  int64_t rows = 1;
  for (const ExprPtr& operand : call.operands)
    rows = std::max(rows, operands.emplace_back(Evaluate(*operand))->length);
  Result<ColumnPtr> result =
      Guarded([&]() -> Result<ColumnPtr> { return call.kernel(operands, rows, call.type, pool_); });
  if (Is(ErrorKind::kInvalidInput, result.status()))
    OrThrow(ErrorAt(sql_, call.offset, result.status().message()));
  WEIR_ASSERT(!result.ok() || (*result)->length == rows);
  return OrThrow(std::move(result));
}

// A plain test is worked out for all rows, which is quicker than to gather the open ones.
ColumnPtr Evaluator::Chain(const Expr& chain, bool null_decides) {
  const bool decisive = chain.kind == Expr::kOr;
  Bits open(true, rows_, pool_);   // No operand has had the decisive value.
  Bits other(true, rows_, pool_);  // Each has had the other value, and none has been null.
  for (const ExprPtr& operand : chain.operands) {
    if (operand->is_plain_test) {
      const ColumnPtr truth = Evaluate(*operand);
      const Bits valid = Bits::ValidIn(*truth, rows_, pool_);
      const Bits set = Bits::SetIn(*truth, rows_, pool_);
      for (size_t i = 0; i < set.words.size(); ++i) {
        const uint64_t differs = decisive ? ~set.words[i] : set.words[i];
        open.words[i] &= ~valid.words[i] | differs;
        other.words[i] &= valid.words[i] & differs;
      }
      continue;
    }
    Picks rows(pool_);
    AddSetRows(null_decides ? other : open, rows_, 0, rows);
    if (rows.rows() == 0) break;
    const ColumnPtr truth = Evaluator(*this, rows).Evaluate(*operand);
    const ColumnValues flags(*truth);
    ForEachPicked(rows, [&](int64_t row, int64_t place) {
      const bool decides = !flags.IsNull(place) && (flags.Exact(place) != 0) == decisive;
      if (decides) arrow::bit_util::ClearBit(open.buffer->mutable_data(), row);
      if (decides || flags.IsNull(place))
        arrow::bit_util::ClearBit(other.buffer->mutable_data(), row);
    });
  }
  for (size_t i = 0; i < open.words.size(); ++i) open.words[i] = ~open.words[i] | other.words[i];
  return (decisive ? other.Flip() : other).AsFlags(/*valid=*/open, rows_);
}

ColumnPtr Evaluator::Case(const Expr& choice) {
  struct Origin {
    uint32_t result;
    uint32_t row;
  };
  auto origins = MakePoolVector<Origin>(pool_, rows_);
  Chunk results;
  const auto take = [&](const Expr& result, const Picks& rows) {
    if (rows.rows() == 0) return;
    const bool is_constant =
        results.emplace_back(Evaluator(*this, rows).Evaluate(result))->length == 1;
    ForEachPicked(rows, [&](int64_t row, int64_t place) {
      origins[row] = {static_cast<uint32_t>(results.size() - 1),
                      is_constant ? 0 : static_cast<uint32_t>(place)};
    });
  };
  Picks open(pool_);
  open.Add(0, 0, rows_);
  for (size_t i = 0; i + 1 < choice.operands.size() && open.rows() > 0; i += 2) {
    const ColumnPtr truth = Evaluator(*this, open).Evaluate(*choice.operands[i]);
    const ColumnValues flags(*truth);
    Picks chosen(pool_);
    Picks others(pool_);
    ForEachPicked(open, [&](int64_t row, int64_t place) {
      (IsTrue(flags, place) ? chosen : others).Add(0, row);
    });
    take(*choice.operands[i + 1], chosen);
    open = std::move(others);
  }
  take(*choice.operands.back(), open);

  std::vector<const arrow::ArrayData*> sources(results.size());
  std::ranges::transform(results, sources.begin(), &ColumnPtr::get);
  Picks picks(pool_);
  for (const Origin& origin : origins) picks.Add(origin.result, origin.row);
  return PickFrom(sources, picks, pool_);
}

}  // namespace weir::sql
