#include "columns/row_codec.h"
#include "query/key_sieve.h"
#include "query/operators.h"
#include "query/row_emitter.h"

namespace weir::query {
namespace {

class MarkJoin {
 public:
  MarkJoin(Circuit& circuit, const sql::Plan& plan)
      : circuit_(circuit), plan_(plan), pool_(circuit.work()->pool()) {
    WEIR_ASSERT(!circuit.keeps_state());
    for (const sql::ExprPtr& key : plan.keys[0]) key_types_.push_back(key->type);
    std::ranges::set_intersection(plan.columns, plan.inputs[0]->columns,
                                  std::back_inserter(payload_));
  }

  void Run(const Sink& sink) {
    const spine::Runs values = CollectValues();
    spine::WeightedScan doubtful(Sift(values, sink));
    spine::Probe partners(values);
    std::vector<sql::ColumnId> layout = payload_;
    layout.push_back(plan_.mark);
    RowEmitter out(circuit_.query(), std::move(layout), *circuit_.work(), sink, [&] {
      doubtful.Pause();
      partners.Pause();
    });
    std::string key;
    std::string mark;
    while (doubtful.Next()) {
      if (mark.empty() || !doubtful.key().starts_with(key)) {
        key = doubtful.key().substr(0, EncodedLength(key_types_, doubtful.key()));
        partners.Seek(key, key.size());
        const bool is_in = partners.Next();
        mark.clear();
        if (!is_in && has_null_) {
          EncodeNull(mark);
        } else {
          EncodeExact(is_in ? 1 : 0, mark);
        }
      }
      out.Add(doubtful.key().substr(key.size()), mark, doubtful.weight());
    }
    out.Flush();
  }

 private:
  spine::Runs CollectValues() {
    spine::WeightedSpine values(circuit_.work(), circuit_.life());
    std::string key;
    circuit_.Run(*plan_.inputs[1], [&](const Delta& delta) {
      const Chunk columns = circuit_.Evaluate(plan_.keys[1], delta);
      const RowEncoder encoder(columns);
      values_ += delta.rows();
      for (int64_t row = 0; row < delta.rows(); ++row, key.clear()) {
        has_null_ |= encoder.HasNull(row);
        if (encoder.HasNull(row)) continue;
        encoder.Append(row, key);
        values.Add(key, 1);
      }
    });
    return OrThrow(values.Finish());
  }

  // Passes on the rows that surely have no partner, and returns the others.
  spine::Runs Sift(const spine::Runs& values, const Sink& sink) {
    const KeySieve sieve(values, values_, key_types_, *circuit_.work());
    spine::WeightedSpine doubtful(circuit_.work(), circuit_.life());
    std::string bytes;
    circuit_.Run(*plan_.inputs[0], [&](const Delta& delta) {
      const Chunk keys = circuit_.Evaluate(plan_.keys[0], delta);
      const RowEncoder key(keys);
      const RowEncoder payload(ColumnsOf(delta, payload_));
      Picks alone(pool_);
      ColumnWriter marks(arrow::boolean(), pool_);
      for (int64_t row = 0; row < delta.rows(); ++row, bytes.clear()) {
        key.Append(row, bytes);
        if (!key.HasNull(row) && sieve.MayHold(bytes)) {
          payload.Append(row, bytes);
          doubtful.Add(bytes, delta.Weights()[row]);
          continue;
        }
        alone.Add(0, row);
        (key.HasNull(row) ? values_ > 0 : has_null_) ? marks.Null() : marks.Flag(false);
      }
      if (alone.rows() == 0) return;
      Delta marked{.weights = sql::PickRows(delta.weights, alone, pool_)};
      for (const sql::ColumnId id : payload_)
        marked.columns[id] = sql::PickRows(delta.columns.at(id), alone, pool_);
      marked.columns[plan_.mark] = marks.Finish();
      sink(marked);
    });
    return OrThrow(doubtful.Finish());
  }

  Circuit& circuit_;
  const sql::Plan& plan_;
  arrow::MemoryPool* pool_;
  arrow::DataTypeVector key_types_;
  std::vector<sql::ColumnId> payload_;
  // Of the second input's keys.
  int64_t values_ = 0;
  bool has_null_ = false;
};

}  // namespace

void RunMarkJoin(Circuit& circuit, const sql::Plan& plan, const Sink& sink) {
  MarkJoin(circuit, plan).Run(sink);
}

}  // namespace weir::query
