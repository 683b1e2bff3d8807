#include "query/group_table.h"
#include "query/operators.h"
#include "query/row_emitter.h"
#include "sql/parse/tokens.h"

namespace weir::query {
namespace {

using sql::Aggregate;

class Aggregation {
 public:
  Aggregation(Circuit& circuit, const sql::Plan& plan)
      : circuit_(circuit),
        plan_(plan),
        sums_((2 * plan.aggregates.size()) + 1),
        extremes_(plan.aggregates.size()) {
    for (const sql::Computed& group : plan.computed) layout_.push_back(group.column);
    group_types_ = circuit.query().TypesOf(layout_);
    for (const sql::Aggregate& each : plan.aggregates) layout_.push_back(each.result->column);
    totals_ = &circuit.TakeSpine(group_types_);
    values_ = &circuit.TakeSpine(group_types_);
  }

  void Run(const Sink& sink) {
    const spine::Runs changed = Collect();
    Cursors cursors{spine::WeightedScan(changed), spine::Probe(totals_->stored),
                    spine::Probe(values_->stored), spine::Probe(values_->added),
                    spine::Probe(Together(values_->stored, values_->added))};
    RowEmitter out(circuit_.query(), layout_, *circuit_.work(), sink, [&] { cursors.Pause(); });
    spine::WeightedSpine updates(circuit_.work(), circuit_.life());
    std::string group;
    for (int64_t count = 1, has_change = cursors.changes.Next(); has_change != 0; ++count) {
      group = cursors.changes.key().substr(0, EncodedLength(group_types_, cursors.changes.key()));
      has_change = UpdateGroup(group, cursors, updates, out) ? 1 : 0;
      if (count % kGroupsBetweenPauses == 0) cursors.Pause();
    }
    out.Flush();
    totals_->added = OrThrow(updates.Finish());
    if (!circuit_.keeps_state()) values_->added.clear();
  }

 private:
  static constexpr int64_t kGroupsBetweenPauses = 4096;

  struct Cursors {
    spine::WeightedScan changes;
    spine::Probe old_totals;
    spine::Probe old_values;
    spine::Probe changed_values;
    spine::Probe new_values;

    void Pause() {
      changes.Pause();
      for (spine::Probe* probe : {&old_totals, &old_values, &changed_values, &new_values})
        probe->Pause();
    }
  };
  // The encoded value of a min or max, before and after.
  using Extremes = std::array<std::string, 2>;

  spine::Runs Collect() {
    spine::WeightedSpine totals(circuit_.work(), spine::WeightedSpine::Life::kBrief);
    spine::WeightedSpine values(circuit_.work(), circuit_.life());
    GroupTable table(circuit_, plan_, totals, values);
    if (group_types_.empty() && circuit_.is_first_step()) totals.Add("", 1);
    circuit_.Run(*plan_.inputs[0], [&](const Delta& delta) { table.Add(delta); });
    table.Flush();
    values_->added = OrThrow(values.Finish());
    return OrThrow(totals.Finish());
  }

  // Moves past the group's changes, and returns whether there are others.
  bool UpdateGroup(std::string_view group, Cursors& cursors, spine::WeightedSpine& updates,
                   RowEmitter& out) {
    for (ExactSum& sum : sums_) sum.Clear();
    cursors.old_totals.Seek(group, group.size());
    const bool existed = cursors.old_totals.Next();
    const std::string_view old_terms = existed ? cursors.old_totals.rest() : "";
    AddTerms(old_terms, 1);
    terms_.clear();
    for (size_t i = 0; i < plan_.aggregates.size(); ++i) FollowValues(group, i, cursors);
    if (existed) EncodeResults(0);

    AddTerms(terms_, 1);
    bool has_change = false;
    do {
      AddTerms(cursors.changes.key().substr(group.size()), cursors.changes.weight());
      has_change = cursors.changes.Next();
    } while (has_change && cursors.changes.key().starts_with(group));
    const bool exists = group_types_.empty() || sums_[kRowsSum].ToInteger() != 0;
    if (exists) EncodeResults(1);

    if (circuit_.keeps_state()) {
      terms_.clear();
      for (size_t i = 0; i < sums_.size(); ++i) sums_[i].AppendTerms(i, terms_);
      if (existed) updates.Add(group, old_terms, -1);
      if (exists) updates.Add(group, terms_, 1);
    }
    if (existed && exists && results_[0] == results_[1]) return has_change;
    if (existed) out.Add(group, results_[0], -1);
    if (exists) out.Add(group, results_[1], 1);
    return has_change;
  }

  void AddTerms(std::string_view terms, int64_t weight) {
    for (ByteCursor bytes(terms); !bytes.empty();) {
      ExactSum& sum = sums_.at(bytes.Long());
      const Term term{static_cast<int>(bytes.Long()), bytes.Varint()};
      Multiply(term, weight, [&](Term part) { sum.Add(part); });
    }
  }

  // Finds the extremes of min or max. For count distinct, it adds its change to terms_.
  void FollowValues(std::string_view group, size_t aggregate, Cursors& cursors) {
    const sql::Aggregate::Function function = plan_.aggregates[aggregate].function;
    if (function == sql::Aggregate::kCount || function == sql::Aggregate::kSum) return;
    prefix_.clear();
    AppendValuePrefix(group, aggregate, prefix_);
    if (function != sql::Aggregate::kCountDistinct) {
      for (size_t when = 0; spine::Probe* values : {&cursors.old_values, &cursors.new_values}) {
        std::string& extreme = extremes_[aggregate][when++];
        values->Seek(prefix_, group.size());
        extreme = values->Next() ? values->rest() : "";
        if (function == sql::Aggregate::kMax) InvertBytes(extreme, 0);
        if (extreme.empty()) EncodeNull(extreme);
      }
      return;
    }
    int64_t change = 0;
    const size_t prefix_size = prefix_.size();
    for (cursors.changed_values.Seek(prefix_, group.size()); cursors.changed_values.Next();) {
      prefix_.resize(prefix_size);
      prefix_ += cursors.changed_values.rest();
      cursors.old_values.Seek(prefix_, group.size());
      const int64_t before = cursors.old_values.Next() ? cursors.old_values.weight() : 0;
      change += static_cast<int>(before != -cursors.changed_values.weight()) -
                static_cast<int>(before != 0);
    }
    Term{0, change}.Append(CountSumOf(aggregate), terms_);
  }

  void EncodeResults(size_t when) {
    std::string& row = results_[when];
    row.clear();
    for (size_t i = 0; i < plan_.aggregates.size(); ++i) {
      const sql::Aggregate& aggregate = plan_.aggregates[i];
      const std::optional<Int128> count = sums_[CountSumOf(i)].ToInteger();
      if (aggregate.function == sql::Aggregate::kMin ||
          aggregate.function == sql::Aggregate::kMax) {
        row += extremes_[i][when];
      } else if (aggregate.function != sql::Aggregate::kSum) {
        EncodeWhole(count, *aggregate.result, row);
      } else if (count == 0) {
        EncodeNull(row);
      } else if (arrow::is_floating(aggregate.result->type->id())) {
        EncodeReal(sums_[ValueSumOf(i)].ToDouble(), row);
      } else {
        EncodeWhole(sums_[ValueSumOf(i)].ToInteger(), *aggregate.result, row);
      }
    }
  }

  void EncodeWhole(std::optional<Int128> value, const sql::Expr& result, std::string& row) const {
    const bool is_bigint = result.type->id() == arrow::Type::INT64;
    if (value && (is_bigint ? *value == static_cast<int64_t>(*value)
                            : *value < PowerOfTen(38) && *value > -PowerOfTen(38))) {
      return EncodeExact(*value, row);
    }
    OrThrow(
        sql::ErrorAt(circuit_.query().sql, result.offset,
                     Concat("this is out of the range of ", *result.type, "; CAST its argument to ",
                            is_bigint ? "DECIMAL(38, 0)" : "DOUBLE")));
  }

  Circuit& circuit_;
  const sql::Plan& plan_;
  std::vector<sql::ColumnId> layout_;
  arrow::DataTypeVector group_types_;
  SpineState* totals_;
  SpineState* values_;

  // The current group's.
  std::vector<ExactSum> sums_;
  std::vector<Extremes> extremes_;
  std::array<std::string, 2> results_;
  std::string terms_;
  std::string prefix_;
};

}  // namespace

void RunAggregate(Circuit& circuit, const sql::Plan& plan, const Sink& sink) {
  Aggregation(circuit, plan).Run(sink);
}

}  // namespace weir::query
