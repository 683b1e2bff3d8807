#include <queue>

#include "query/operators.h"
#include "query/row_emitter.h"

namespace weir::query {
namespace {

// Knows of most keys that they cannot be among the first `count`, by the beginnings of the best so
// far.
class Cutoff {
 public:
  explicit Cutoff(Int128 count) : count_(count <= kMostKeys ? static_cast<size_t>(count) : 0) {}

  bool Admits(std::string_view key) {
    key = key.substr(0, kKeptBytes);
    if (count_ == 0) return true;
    if (best_.size() == count_) {
      if (key >= best_.top()) return key == best_.top();
      best_.pop();
    }
    best_.emplace(key);
    return true;
  }

 private:
  static constexpr int kMostKeys = 10'000;
  static constexpr size_t kKeptBytes = 64;

  size_t count_;  // 0 for no cutoff.
  std::priority_queue<std::string> best_;
};

void AppendOrderKey(const sql::QueryPlan::Order& order, const ColumnValues& column, int64_t row,
                    std::string& key) {
  key += column.IsNull(row) == order.nulls_first ? '\0' : '\1';
  const size_t start = key.size();
  EncodeValue(column, row, key);
  if (order.descending) InvertBytes(key, start);
}

}  // namespace

// A key is the order, the row, and then where the row starts.
void RunOrdered(Circuit& circuit, const Sink& sink) {
  const sql::QueryPlan& query = circuit.query();
  if (query.order_by.empty()) return circuit.Run(*query.root, sink);
  std::vector<sql::ColumnId> layout(query.outputs.size());
  std::ranges::transform(query.outputs, layout.begin(), &sql::QueryPlan::Output::column);
  spine::WeightedSpine sorted(circuit.work(), circuit.life());
  Cutoff cutoff(Int128{query.limit.value_or(INT64_MAX)} + query.skipped);
  circuit.Run(*query.root, [&](const Delta& delta) {
    std::string key;
    std::vector<ColumnValues> orders;
    orders.reserve(query.order_by.size());
    for (const auto& order : query.order_by) orders.emplace_back(*delta.columns.at(order.column));
    const RowEncoder outputs(ColumnsOf(delta, layout));
    for (int64_t row = 0; row < delta.rows(); ++row) {
      key.clear();
      for (size_t i = 0; i < orders.size(); ++i)
        AppendOrderKey(query.order_by[i], orders[i], row, key);
      if (!cutoff.Admits(key)) continue;
      const auto start = static_cast<uint32_t>(key.size());
      outputs.Append(row, key);
      AppendBigEndian(start, key);
      sorted.Add(key, delta.Weights()[row]);
    }
  });
  spine::WeightedScan rows(OrThrow(sorted.Finish()));
  RowEmitter out(query, layout, *circuit.work(), sink, [&] { rows.Pause(); });
  while (rows.Next()) {
    const std::string_view body = rows.key().substr(0, rows.key().size() - sizeof(uint32_t));
    out.Add(body.substr(LoadBigEndian<uint32_t>(rows.key().data() + body.size())), {},
            rows.weight());
  }
  out.Flush();
}

}  // namespace weir::query
