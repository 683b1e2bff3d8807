#pragma once

#include "memory/pool_vector.h"
#include "query/circuit.h"
#include "query/exact_sum.h"

namespace weir::query {

// The numbers of a group's sums.
constexpr size_t kRowsSum = 0;
inline size_t CountSumOf(size_t aggregate) { return (2 * aggregate) + 1; }
inline size_t ValueSumOf(size_t aggregate) { return (2 * aggregate) + 2; }

// What the keys of an aggregate's values start with.
void AppendValuePrefix(std::string_view group, size_t aggregate, std::string& out);

// Adds up rows by group for as long as there is room, so that few need be sorted.
//
// `totals` gets at least one key for each group that has had a row: the group, and then terms of
// its sums. `values` gets the arguments of min, max and count distinct, each after its prefix;
// those of max are inverted, so that the greatest comes first.
class GroupTable {
 public:
  // The arguments must outlive it.
  GroupTable(const Circuit& circuit, const sql::Plan& plan, spine::WeightedSpine& totals,
             spine::WeightedSpine& values);

  void Add(const Delta& delta);
  void Flush();

 private:
  struct Group {
    uint64_t hash;
    size_t key_end;
    int64_t rows;
  };
  // Neighbouring places have a term each, since the values of a column are often in both.
  struct Slot {
    std::array<Int128, 2> values;
    std::array<int, 2> places;
    int64_t count;
  };

  std::string_view KeyOf(size_t group) const;
  uint32_t FindOrAdd(std::string_view key);
  void Grow();
  int64_t Bytes() const;
  void Sum(size_t aggregate, const ColumnValues& argument, const Delta& delta, int64_t first,
           std::span<const uint32_t> groups);
  void Keep(size_t aggregate, const ColumnValues& argument, const Delta& delta, int64_t first,
            std::span<const uint32_t> groups);
  Slot& SlotOf(size_t group, size_t aggregate) {
    return slots_[(group * plan_.aggregates.size()) + aggregate];
  }

  const Circuit& circuit_;
  const sql::Plan& plan_;
  spine::WeightedSpine& totals_;
  spine::WeightedSpine& values_;
  sql::Exprs group_values_;

  PoolVector<uint32_t> buckets_;  // A group's number plus one, or 0.
  PoolVector<Group> groups_;
  PoolVector<Slot> slots_;
  ByteBuffer keys_;
  std::string scratch_;
};

}  // namespace weir::query
