#include "sql/prune/evaluate.h"

#include <arrow/array/util.h>
#include <arrow/compute/api_scalar.h>
#include <arrow/compute/cast.h>
#include <arrow/compute/exec.h>
#include <arrow/record_batch.h>
#include <arrow/scalar.h>

#include "base/kernels.h"
#include "base/text.h"

namespace weir::sql {
namespace {

namespace compute = arrow::compute;
using arrow::Datum;
using arrow::Type;

class PredicateEvaluator {
 public:
  PredicateEvaluator(const arrow::RecordBatch& rows, arrow::MemoryPool* pool)
      : rows_(rows), pool_(pool), context_(pool) {}

  Result<Datum> Evaluate(const Predicate& node) {
    if (node.columns.empty()) return node.operands.empty() ? Constant(node) : Combine(node);
    ARROW_ASSIGN_OR_RAISE(const Datum column, Column(node.columns[0]));
    if (node.kind == Predicate::kIsNull) return Call("is_null", column);
    ARROW_ASSIGN_OR_RAISE(const Datum plain, Plain(column));
    if (node.kind == Predicate::kIn) return In(plain, node.values);
    if (node.kind == Predicate::kLike) {
      const compute::MatchSubstringOptions pattern(std::get<std::string>(node.values[0]));
      return compute::CallFunction("match_substring_regex", {plain}, &pattern, &context_);
    }
    if (node.columns.size() == 2) {
      ARROW_ASSIGN_OR_RAISE(const Datum other, Column(node.columns[1]));
      return CompareColumns(plain, other, node.kind == Predicate::kEqualsColumn);
    }
    return Call(node.kind == Predicate::kLess ? "less" : "less_equal", plain,
                ToScalar(node.values[0], plain.type()));
  }

 private:
  template <typename... Arguments>
  Result<Datum> Call(const char* function, const Arguments&... arguments) {
    std::vector<Datum> values;
    for (const Result<Datum>& argument : {Result<Datum>(arguments)...}) {
      ARROW_ASSIGN_OR_RAISE(values.emplace_back(), argument);
    }
    return compute::CallFunction(function, values, &context_);
  }

  Result<Datum> Cast(const Datum& column, const std::shared_ptr<arrow::DataType>& type) {
    return compute::Cast(column, compute::CastOptions::Unsafe(type), &context_);
  }

  // In a type that every kernel takes.
  Result<Datum> Plain(const Datum& column) {
    if (column.type()->id() == Type::BOOL) return Cast(column, arrow::int8());
    if (column.type()->id() == Type::FIXED_SIZE_BINARY) return Cast(column, arrow::binary());
    return column;
  }

  Result<Datum> Column(const ColumnRef& column) const {
    const std::vector<std::string> names = Split(column.path, '.');
    return arrow::FieldRef(std::vector<arrow::FieldRef>(names.begin(), names.end()))
        .GetOneFlattened(rows_, pool_);
  }

  Result<Datum> ToScalar(const Value& value, const std::shared_ptr<arrow::DataType>& type) const {
    ARROW_ASSIGN_OR_RAISE(const ColumnPtr column, ToColumn({&value, 1}, type, pool_));
    return arrow::MakeArray(column)->GetScalar(0);
  }

  Result<Datum> Constant(const Predicate& node) const {
    const auto value = node.kind == Predicate::kNull
                           ? arrow::BooleanScalar()
                           : arrow::BooleanScalar(node.kind == Predicate::kTrue);
    return arrow::MakeArrayFromScalar(value, rows_.num_rows(), pool_);
  }

  Result<Datum> Combine(const Predicate& node) {
    Result<Datum> result = Evaluate(node.operands[0]);
    if (node.kind == Predicate::kNot) return Call("invert", result);
    for (size_t i = 1; i < node.operands.size() && result.ok(); ++i) {
      result = Call(node.kind == Predicate::kAnd ? "and_kleene" : "or_kleene", result,
                    Evaluate(node.operands[i]));
    }
    return result;
  }

  Result<Datum> In(const Datum& column, std::vector<Value> values) {
    if (values.size() == 1 && !IsNan(values[0])) {
      return Call("equal", column, ToScalar(values[0], column.type()));
    }
    // A set goes by the bits, of which NaN has many and zero has two.
    const bool has_nan = !values.empty() && IsNan(values.back());
    if (arrow::is_floating(column.type()->id()) &&
        std::ranges::binary_search(values, Value(0.0), Less)) {
      values.insert(values.end(), {0.0, -0.0});
    }
    ARROW_ASSIGN_OR_RAISE(const ColumnPtr set, ToColumn(values, column.type(), pool_));
    const compute::SetLookupOptions options(set, compute::SetLookupOptions::EMIT_NULL);
    Result<Datum> found = compute::IsIn(column, options, &context_);
    return has_nan ? Call("or", found, Call("is_nan", column)) : found;
  }

  Result<Datum> CompareColumns(Datum left, Datum right, bool equal) {
    ARROW_ASSIGN_OR_RAISE(right, Plain(right));
    const auto either = [&](auto is) { return is(left.type()->id()) || is(right.type()->id()); };
    const bool has_floats = either([](Type::type id) { return arrow::is_floating(id); });
    std::shared_ptr<arrow::DataType> common;
    if (has_floats) {
      common = arrow::float64();
    } else if (either([](Type::type id) { return id == Type::TIMESTAMP; })) {
      common = arrow::timestamp(arrow::TimeUnit::MICRO);
    } else if (either([](Type::type id) { return id == Type::DECIMAL128; })) {
      common = arrow::decimal256(76, 38);
    }
    if (common != nullptr && (has_floats || !left.type()->Equals(right.type()))) {
      ARROW_ASSIGN_OR_RAISE(left, Cast(left, common));
      ARROW_ASSIGN_OR_RAISE(right, Cast(right, common));
    }
    Result<Datum> result = Call(equal ? "equal" : "less", left, right);
    if (!has_floats) return result;
    // NaN equals itself, and is above all else.
    return Call("or", result,
                Call(equal ? "and" : "and_not", Call("is_nan", right), Call("is_nan", left)));
  }

  const arrow::RecordBatch& rows_;
  arrow::MemoryPool* pool_;
  compute::ExecContext context_;
};

}  // namespace

Result<ColumnPtr> Evaluate(const Predicate& predicate, const arrow::RecordBatch& rows,
                           arrow::MemoryPool* pool) {
  ARROW_RETURN_NOT_OK(LoadKernels());
  ARROW_ASSIGN_OR_RAISE(const Datum result, PredicateEvaluator(rows, pool).Evaluate(predicate));
  return result.array();
}

Result<bool> MatchesPattern(const Predicate& like, const std::string& text) {
  ARROW_RETURN_NOT_OK(LoadKernels());
  const compute::MatchSubstringOptions pattern(std::get<std::string>(like.values[0]));
  ARROW_ASSIGN_OR_RAISE(const Datum found,
                        compute::CallFunction("match_substring_regex", {Datum(text)}, &pattern));
  return found.scalar_as<arrow::BooleanScalar>().value;
}

}  // namespace weir::sql
