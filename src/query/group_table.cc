#include "query/group_table.h"

#include "base/hash.h"
#include "columns/row_codec.h"

namespace weir::query {

using sql::Aggregate;

void AppendValuePrefix(std::string_view group, size_t aggregate, std::string& out) {
  out += group;
  EncodeExact(aggregate, out);
}

GroupTable::GroupTable(const Circuit& circuit, const sql::Plan& plan, spine::WeightedSpine& totals,
                       spine::WeightedSpine& values)
    : circuit_(circuit),
      plan_(plan),
      totals_(totals),
      values_(values),
      buckets_(MakePoolVector<uint32_t>(circuit.work()->pool(), 256)),
      groups_(MakePoolVector<Group>(circuit.work()->pool())),
      slots_(MakePoolVector<Slot>(circuit.work()->pool())),
      keys_(circuit.work()->pool()) {
  for (const sql::Computed& group : plan.computed) group_values_.push_back(group.value);
}

std::string_view GroupTable::KeyOf(size_t group) const {
  const size_t begin = group == 0 ? 0 : groups_[group - 1].key_end;
  return keys_.view().substr(begin, groups_[group].key_end - begin);
}

uint32_t GroupTable::FindOrAdd(std::string_view key) {
  const uint64_t hash = Hash64(key);
  size_t at = hash & (buckets_.size() - 1);
  for (; buckets_[at] != 0; at = (at + 1) & (buckets_.size() - 1)) {
    const uint32_t group = buckets_[at] - 1;
    if (groups_[group].hash == hash && KeyOf(group) == key) return group;
  }
  keys_.Append(key);
  groups_.push_back({hash, keys_.size(), 0});
  slots_.resize(groups_.size() * plan_.aggregates.size());
  buckets_[at] = groups_.size();
  if (2 * groups_.size() > buckets_.size()) Grow();
  return groups_.size() - 1;
}

void GroupTable::Grow() {
  buckets_.assign(2 * buckets_.size(), 0);
  for (size_t group = 0; group < groups_.size(); ++group) {
    size_t at = groups_[group].hash & (buckets_.size() - 1);
    while (buckets_[at] != 0) at = (at + 1) & (buckets_.size() - 1);
    buckets_[at] = group + 1;
  }
}

int64_t GroupTable::Bytes() const {
  return static_cast<int64_t>(keys_.size() +
                              (groups_.size() * (sizeof(Group) + (4 * sizeof(uint32_t)))) +
                              (slots_.size() * sizeof(Slot)));
}

void GroupTable::Add(const Delta& delta) {
  const Chunk key_columns = circuit_.Evaluate(group_values_, delta);
  const RowEncoder key(key_columns);
  Chunk arguments;
  for (const sql::Aggregate& each : plan_.aggregates) {
    arguments.push_back(each.argument ? circuit_.EvaluatorOf(delta).Evaluate(*each.argument)
                                      : delta.weights);
  }
  const int64_t room = circuit_.work()->sizes().run / 2;
  auto groups = MakePoolVector<uint32_t>(circuit_.work()->pool());
  for (int64_t first = 0, row = 0; first < delta.rows(); first = row) {
    if (Bytes() >= room) Flush();
    groups.clear();
    do {
      scratch_.clear();
      key.Append(row, scratch_);
      int64_t& rows = groups_[groups.emplace_back(FindOrAdd(scratch_))].rows;
      rows = spine::AddWeights(rows, delta.Weights()[row]);
    } while (++row < delta.rows() && Bytes() < room);
    for (size_t i = 0; i < arguments.size(); ++i) {
      const sql::Aggregate::Function function = plan_.aggregates[i].function;
      const bool adds_up = function == sql::Aggregate::kCount || function == sql::Aggregate::kSum;
      (this->*(adds_up ? &GroupTable::Sum : &GroupTable::Keep))(i, ColumnValues(*arguments[i]),
                                                                delta, first, groups);
    }
  }
}

void GroupTable::Sum(size_t aggregate, const ColumnValues& argument, const Delta& delta,
                     int64_t first, std::span<const uint32_t> groups) {
  const bool only_counts = plan_.aggregates[aggregate].function == sql::Aggregate::kCount;
  const int64_t* weights = delta.Weights();
  for (int64_t row = first; const uint32_t group : groups) {
    const int64_t at = row++;
    if (argument.IsNull(at)) continue;
    Slot& slot = SlotOf(group, aggregate);
    slot.count = spine::AddWeights(slot.count, weights[at]);
    if (only_counts) continue;
    const auto add = [&](Term term) {
      Int128& held = slot.values[term.place & 1];
      int& place = slot.places[term.place & 1];
      Int128 sum = 0;
      if (term.value == 0) return;
      if (place != term.place || __builtin_add_overflow(held, term.value, &sum)) [[unlikely]] {
        scratch_.clear();
        Term{std::exchange(place, term.place), held}.Append(ValueSumOf(aggregate), scratch_);
        if (held != 0) totals_.Add(KeyOf(group), scratch_, 1);
        sum = term.value;
      }
      held = sum;
    };
    const Term term = argument.kind() == ValueKind::kReal ? Term::Of(argument.Real(at))
                                                          : Term{0, argument.Exact(at)};
    weights[at] == 1 ? add(term) : Multiply(term, weights[at], add);
  }
}

void GroupTable::Keep(size_t aggregate, const ColumnValues& argument, const Delta& delta,
                      int64_t first, std::span<const uint32_t> groups) {
  const sql::Aggregate::Function function = plan_.aggregates[aggregate].function;
  const bool needs_only_best =
      function != sql::Aggregate::kCountDistinct && !circuit_.keeps_state();
  for (int64_t row = first; const uint32_t group : groups) {
    const int64_t at = row++;
    if (argument.IsNull(at)) continue;
    scratch_.clear();
    AppendValuePrefix(KeyOf(group), aggregate, scratch_);
    const size_t value_start = scratch_.size();
    EncodeValue(argument, at, scratch_);
    if (function == sql::Aggregate::kMax) InvertBytes(scratch_, value_start);
    if (needs_only_best) {  // The slot has the beginning of the best so far.
      Slot& slot = SlotOf(group, aggregate);
      const Int128 beginning = KeyPrefix(scratch_, value_start);
      if (slot.places[0] != 0 && beginning > slot.values[0]) continue;
      slot = {.values = {beginning}, .places = {1}};
    }
    values_.Add(scratch_, delta.Weights()[at]);
  }
}

void GroupTable::Flush() {
  for (size_t group = 0; group < groups_.size(); ++group) {
    scratch_.clear();
    Term{0, groups_[group].rows}.Append(kRowsSum, scratch_);
    for (size_t i = 0; i < plan_.aggregates.size(); ++i) {
      const Slot& slot = SlotOf(group, i);
      Term{0, slot.count}.Append(CountSumOf(i), scratch_);
      if (plan_.aggregates[i].function != sql::Aggregate::kSum) continue;
      for (size_t j = 0; j < 2; ++j)
        Term{slot.places[j], slot.values[j]}.Append(ValueSumOf(i), scratch_);
    }
    totals_.Add(KeyOf(group), scratch_, 1);
  }
  std::ranges::fill(buckets_, 0);
  groups_.clear();
  slots_.clear();
  keys_.Clear();
}

}  // namespace weir::query
