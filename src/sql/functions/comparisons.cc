// =, < and IN. Each kernel is one loop over values of their own width, without a branch by type.

#include "sql/functions/comparisons.h"

#include <bit>
#include <cmath>

#include "base/hash.h"
#include "base/text.h"
#include "sql/functions/bits.h"
#include "sql/functions/functions.h"

namespace weir::sql {
namespace {

using arrow::Type;

template <typename T>
struct PlainReader {
  explicit PlainReader(const arrow::ArrayData& column) : values(column.GetValues<T>(1)) {}
  T operator[](int64_t row) const { return values[row]; }
  const T* values;
};

template <auto kRead>
struct AnyReader {
  explicit AnyReader(const arrow::ArrayData& column) : values(column) {}
  auto operator[](int64_t row) const { return (values.*kRead)(row); }
  ColumnValues values;
};

// What `make` gives for the reader of the type, which it gets as a std::type_identity.
template <typename Make>
Kernel ByReader(const arrow::DataType& type, const Make& make) {
  using std::type_identity;
  if (arrow::is_binary_like(type.id())) return make(type_identity<Strings>());
  if (type.id() == Type::FIXED_SIZE_BINARY)
    return make(type_identity<AnyReader<&ColumnValues::Text>>());
  if (type.id() == Type::FLOAT) return make(type_identity<PlainReader<float>>());
  if (type.id() == Type::DOUBLE) return make(type_identity<PlainReader<double>>());
  if (type.byte_width() == 4) return make(type_identity<PlainReader<int32_t>>());
  if (type.byte_width() == 8) return make(type_identity<PlainReader<int64_t>>());
  return make(type_identity<AnyReader<&ColumnValues::Exact>>());
}

// NaN is above all else, and equals itself. Neither has a branch.
constexpr auto kIsBelow = []<typename T>(T left, T right) -> bool {
  if constexpr (std::is_floating_point_v<T>) return !(int{left >= right} | int{std::isnan(left)});
  return left < right;
};
constexpr auto kIsEqual = []<typename T>(T left, T right) -> bool {
  if constexpr (std::is_floating_point_v<T>)
    return int{left == right} | (int{std::isnan(left)} & int{std::isnan(right)});
  return left == right;
};

// What `test` says of each row, or null where an operand is. Whole groups have a constant length,
// which lets the compiler use vectors.
template <typename Test>
ColumnPtr TestRows(const Chunk& operands, int64_t rows, arrow::MemoryPool* pool, const Test& test) {
  const Bits passed(false, rows, pool);
  uint8_t* out = passed.buffer->mutable_data();
  std::array<uint8_t, 64> flags{};
  for (int64_t first = 0; first < rows; first += 64) {
    if (rows - first >= 64) {
      for (int i = 0; i < 64; ++i) flags[i] = test(first + i);
    } else {
      for (int i = 0; i < rows - first; ++i) flags[i] = test(first + i);
    }
    for (const uint64_t eight : std::bit_cast<std::array<uint64_t, 8>>(flags))
      *out++ = (eight * 0x0102040810204080) >> 56;
  }
  Bits valid = Bits::ValidIn(*operands[0], rows, pool);
  if (operands.size() > 1) valid &= Bits::ValidIn(*operands[1], rows, pool);
  return passed.AsFlags(valid, rows);
}

template <typename Holds>
ExprPtr CompareAlike(const Builder& builder, const char* sign, const Exprs& operands, Holds holds) {
  const auto kernel_of = [holds]<typename Reader>(std::type_identity<Reader>) -> Kernel {
    return [holds](const Chunk& in, int64_t rows, const TypePtr&, arrow::MemoryPool* pool) {
      const Reader a(*in[0]);
      const Reader b(*in[1]);
      if (in[0]->length == 1)
        return TestRows(in, rows, pool, [=, one = a[0]](int64_t i) { return holds(one, b[i]); });
      if (in[1]->length == 1)
        return TestRows(in, rows, pool, [=, one = b[0]](int64_t i) { return holds(a[i], one); });
      return TestRows(in, rows, pool, [=](int64_t i) { return holds(a[i], b[i]); });
    };
  };
  const TypePtr& type = operands[operands[0]->kind == Expr::kConstant ? 1 : 0]->type;
  return builder.Call(sign, arrow::boolean(), operands, ByReader(*type, kernel_of));
}

template <typename Holds>
ExprPtr Compare(const Builder& builder, const char* sign, const Exprs& operands, Holds holds) {
  if (std::ranges::any_of(operands, &Expr::is_null)) return builder.Null(arrow::boolean());
  const arrow::DataType& left = *operands[0]->type;
  const arrow::DataType& right = *operands[1]->type;
  const auto is_exact = [](const auto& type) {
    return IsNumber(type) && !arrow::is_floating(type.id());
  };
  if (!is_exact(left) || !is_exact(right) ||
      std::max(WholeDigitsOf(left), WholeDigitsOf(right)) +
              std::max(FractionDigitsOf(left), FractionDigitsOf(right)) <=
          kMaxDigits) {
    return CompareAlike(builder, sign, builder.UnifyToCompare(operands), holds);
  }
  // No type holds both. A number that overflows with the other's scale is beyond all of its values.
  const auto kernel = [holds, shift = FractionDigitsOf(right) - FractionDigitsOf(left)](
                          Operands in, int64_t row, ColumnWriter& out) {
    std::array values = {in[0].Exact(row), in[1].Exact(row)};
    Int128& coarser = values[shift > 0 ? 0 : 1];
    constexpr Int128 kBeyond = std::numeric_limits<Int128>::max();
    coarser = Shifted(coarser, std::abs(shift)).value_or(coarser < 0 ? -kBeyond : kBeyond);
    out.Flag(holds(values[0], values[1]));
  };
  return builder.Call(Concat("wide ", sign), arrow::boolean(), operands, Strict(kernel));
}

// A hash table of a list's values, at most a quarter full. Texts point into the list.
template <typename T>
class ValueSet {
 public:
  explicit ValueSet(const std::vector<Value>& values)
      : shift_(64 - std::bit_width(std::max<size_t>(4 * values.size(), 255))),
        slots_(size_t{1} << (64 - shift_)) {
    for (const Value& value : values) {
      if constexpr (std::is_same_v<T, std::string_view>) {
        items.push_back(std::get<std::string>(value));
      } else {
        using Wide = std::conditional_t<std::is_floating_point_v<T>, double, Int128>;
        items.push_back(static_cast<T>(std::get<Wide>(value)));
      }
      slots_[SlotOf(items.back())] = items.size();
    }
  }

  bool Has(T value) const { return slots_[SlotOf(value)] != 0; }

  std::vector<T> items;

 private:
  size_t SlotOf(T value) const {
    uint64_t hash = 0;
    if constexpr (std::is_same_v<T, std::string_view>) {
      hash = Hash64(value);
    } else if constexpr (std::is_floating_point_v<T>) {
      hash = std::isnan(value) ? 1 : std::bit_cast<uint64_t>(value + 0.0);
    } else {
      hash = static_cast<uint64_t>(value ^ (Int128{value} >> 64));
    }
    size_t slot = (hash ^ (hash >> 32)) * 0x9E3779B97F4A7C15 >> shift_;
    while (slots_[slot] != 0 && !kIsEqual(items[slots_[slot] - 1], value))
      slot = (slot + 1) & (slots_.size() - 1);
    return slot;
  }

  int shift_;
  std::vector<uint32_t> slots_;  // 0, or 1 more than a place among the items.
};

Kernel LookUpIn(const std::shared_ptr<const ValueList>& list, const arrow::DataType& type) {
  return ByReader(type, [&]<typename Reader>(std::type_identity<Reader>) -> Kernel {
    const auto set = std::make_shared<ValueSet<decltype(std::declval<Reader>()[0])>>(list->values);
    return [list, set](const Chunk& in, int64_t rows, const TypePtr&, arrow::MemoryPool* pool) {
      const Reader a(*in[0]);
      if (set->items.size() != 1)
        return TestRows(in, rows, pool, [a, &all = *set](int64_t i) { return all.Has(a[i]); });
      return TestRows(in, rows, pool,
                      [a, one = set->items[0]](int64_t i) { return kIsEqual(a[i], one); });
    };
  });
}

// Empty unless `item` is a constant that can be compared with the type's values as they are.
std::optional<Fit> FitConstant(const Builder& builder, const ExprPtr& item, const TypePtr& type) {
  if (item->kind != Expr::kConstant || item->is_null() || type->id() == Type::NA ||
      type->num_fields() > 0) {
    return std::nullopt;
  }
  const ColumnValues constant(*item->constant);
  const bool is_text = ValueKindOf(*type) == ValueKind::kText;
  if (item->type->id() == Type::STRING ||
      (item->type->id() == Type::BINARY && type->id() != Type::STRING && is_text)) {
    return FitText(is_text ? constant.Text(0) : Trim(constant.Text(0)), *type);
  }
  const TypePtr common = CommonType(item->type, type);
  if (common == nullptr) return std::nullopt;
  if (!item->spelling.empty()) return FitText(item->spelling, *type);
  if (ValueKindOf(*common) == ValueKind::kExact) {
    const int unit = item->type->id() == Type::DATE32 ? 86'400 : 1;
    return FitExact({constant.Exact(0) * unit, UnitScale(*item->type)}, *type);
  }
  if (!common->Equals(*type)) return std::nullopt;
  return Fit{FirstValueOf(*builder.Cast(item, type)->constant), true};
}

ExprPtr IsEqual(const Builder& builder, const Exprs& operands) {
  const size_t tested = operands[0]->kind == Expr::kConstant ? 1 : 0;
  InList list(builder, operands[tested]);
  return list.Add(FitConstant(builder, operands[1 - tested], operands[tested]->type))
             ? list.Finish()
             : Compare(builder, "=", operands, kIsEqual);
}

ExprPtr IsLess(const Builder& builder, const Exprs& operands) {
  const bool is_first = operands[0]->kind != Expr::kConstant;
  const ExprPtr& tested = operands[is_first ? 0 : 1];
  const std::optional<Fit> fit =
      tested->kind == Expr::kConstant
          ? std::nullopt
          : FitConstant(builder, operands[is_first ? 1 : 0], tested->type);
  if (!fit) return Compare(builder, "<", operands, kIsBelow);
  if (!fit->floor) {
    const ExprPtr never = InList(builder, tested).Finish();
    return is_first ? never : Apply(builder, "not", {never});
  }
  const bool is_fixed = tested->type->id() == Type::FIXED_SIZE_BINARY;
  const ExprPtr floor = builder.Constant(*fit->floor, is_fixed ? arrow::binary() : tested->type);
  if (is_first && fit->is_exact) return CompareAlike(builder, "<", {tested, floor}, kIsBelow);
  // A whole number is below 2.5 unless it is above 2.
  const ExprPtr is_above = CompareAlike(builder, "<", {floor, tested}, kIsBelow);
  return is_first ? Apply(builder, "not", {is_above}) : is_above;
}

ExprPtr AsStored(const ExprPtr& value) {
  if (value->name != "cast") return value;
  const Type::type from = value->operands[0]->type->id();
  const Type::type usual = from == Type::FIXED_SIZE_BINARY ? Type::BINARY : Type::TIMESTAMP;
  const bool keeps_value = from == Type::FIXED_SIZE_BINARY || from == Type::TIMESTAMP;
  return keeps_value && value->type->id() == usual ? value->operands[0] : value;
}

}  // namespace

void InList::Add(const ExprPtr& item) {
  if (!Add(FitConstant(builder_, item, tested_->type)))
    other_tests_.push_back(IsEqual(builder_, {tested_, item}));
}

bool InList::Add(std::optional<Fit> fit) {
  if (fit && fit->floor && fit->is_exact) values_.push_back(std::move(*fit->floor));
  return fit.has_value();
}

ExprPtr InList::Finish() {
  Exprs tests = std::move(other_tests_);
  if (!values_.empty() || tests.empty()) {
    const auto list = std::make_shared<const ValueList>(std::move(values_));
    tests.insert(tests.begin(), builder_.Make({.kind = Expr::kCall,
                                               .type = arrow::boolean(),
                                               .name = "in",
                                               .kernel = LookUpIn(list, *tested_->type),
                                               .operands = {tested_},
                                               .list = list}));
  }
  return tests.size() == 1 ? tests[0] : Apply(builder_, "or", std::move(tests));
}

ExprPtr OnStoredValues(const Builder& builder, const ExprPtr& condition) {
  return Rewrite(condition, [&](const ExprPtr& test) -> ExprPtr {
    constexpr std::array kTests = {"in", "=", "<", "is null"};
    if (std::ranges::count(kTests, test->name) == 0) return nullptr;
    Exprs stored = test->operands;
    std::ranges::transform(stored, stored.begin(), AsStored);
    const bool go_together = std::ranges::count(stored, Expr::kConstant, &Expr::kind) > 0 ||
                             stored[0]->type->Equals(*stored.back()->type);
    if (stored == test->operands || !go_together) return nullptr;
    if (test->name != "in") return Apply(builder, test->name, stored);
    InList list(builder, stored[0]);
    for (const Value& value : test->list->values)
      list.Add(builder.Constant(value, test->operands[0]->type));
    return list.Finish();
  });
}

void DefineComparisons(Functions& all) {
  all["="] = {2, 2, IsEqual};
  all["<"] = {2, 2, IsLess};
  all["between"] = {3, 3, [](const Builder& b, const Exprs& in) {
                      const Exprs outside = {IsLess(b, {in[0], in[1]}), IsLess(b, {in[2], in[0]})};
                      return Apply(b, "not", {Apply(b, "or", outside)});
                    }};
}

}  // namespace weir::sql
