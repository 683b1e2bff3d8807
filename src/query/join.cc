#include "query/key_sieve.h"
#include "query/operators.h"
#include "query/row_emitter.h"

namespace weir::query {
namespace {

constexpr size_t kLeft = 0;
constexpr size_t kRight = 1;

int64_t BytesOf(const spine::Runs& runs) {
  int64_t bytes = 0;
  for (const auto& run : runs) bytes += run->bytes();
  return bytes;
}

// Changed rows of one key. A hot key has several blocks, and its partners are read for each.
struct RowBlock {
  std::string bytes;
  std::vector<std::pair<size_t, int64_t>> ends_and_weights;

  template <typename Visit>
  void ForEach(const Visit& visit) const {
    size_t begin = 0;
    for (const auto& [end, weight] : ends_and_weights) {
      visit(std::string_view(bytes).substr(begin, end - begin), weight);
      begin = end;
    }
  }
};

class Join {
 public:
  Join(Circuit& circuit, const sql::Plan& plan)
      : circuit_(circuit), plan_(plan), pads_(plan.kind == sql::Plan::kLeftJoin) {
    for (const sql::ExprPtr& key : plan.keys[kLeft]) key_types_.push_back(key->type);
    for (const size_t side : {kLeft, kRight}) {
      spines_[side] = &circuit.TakeSpine(key_types_);
      std::ranges::set_intersection(plan.columns, plan.inputs[side]->columns,
                                    std::back_inserter(payloads_[side]));
    }
    for (size_t i = 0; i < payloads_[kRight].size(); ++i) EncodeNull(padding_);
  }

  // One side's changes meet the other as it is now, and the other's meet the first as it was.
  void Run(const Sink& sink) {
    if (plan_.inputs[kRight]->IsSupplied()) {
      // These are a MERGE's source rows, which as a rule match few of the table's.
      spines_[kRight]->added = Collect(kRight);
      if (spines_[kRight]->added.empty()) return;
      const KeySieve sieve(spines_[kRight]->added, rows_collected_, key_types_, *circuit_.work());
      spines_[kLeft]->added = Collect(kLeft, &sieve);
    } else {
      for (const size_t side : {kLeft, kRight}) spines_[side]->added = Collect(side);
    }
    const size_t first =
        pads_ || BytesOf(spines_[kLeft]->added) <= BytesOf(spines_[kRight]->added) ? kLeft : kRight;
    const SpineState& second = *spines_[1 - first];
    Pair(first, Together(second.stored, second.added), sink);
    if (!spines_[first]->stored.empty()) Pair(1 - first, spines_[first]->stored, sink);
    if (!circuit_.keeps_state()) spines_[kLeft]->added = spines_[kRight]->added = {};
  }

 private:
  spine::Runs Collect(size_t side, const KeySieve* sieve = nullptr) {
    spine::WeightedSpine changes(circuit_.work(), circuit_.life());
    const bool keeps_null_keys = pads_ && side == kLeft;
    std::string row;
    circuit_.Run(*plan_.inputs[side], [&](const Delta& delta) {
      const Chunk keys = circuit_.Evaluate(plan_.keys[side], delta);
      const RowEncoder key(keys);
      rows_collected_ += delta.rows();
      const RowEncoder payload(ColumnsOf(delta, payloads_[side]));
      for (int64_t i = 0; i < delta.rows(); ++i) {
        if (!keeps_null_keys && key.HasNull(i)) continue;
        row.clear();
        key.Append(i, row);
        if (sieve != nullptr && !sieve->MayHold(row)) continue;
        payload.Append(i, row);
        changes.Add(row, delta.Weights()[i]);
      }
    });
    return OrThrow(changes.Finish());
  }

  void Pair(size_t side, const spine::Runs& other_side, const Sink& sink) {
    const bool follows_padding = pads_ && side == kRight;
    const SpineState& own = *spines_[side];
    spine::WeightedScan changes(own.added);
    spine::Probe partners(other_side);
    spine::Probe before(follows_padding ? own.stored : spine::Runs());
    spine::Probe after(follows_padding ? Together(own.stored, own.added) : spine::Runs());
    std::vector<sql::ColumnId> layout = payloads_[kLeft];
    layout.insert(layout.end(), payloads_[kRight].begin(), payloads_[kRight].end());
    RowEmitter out(circuit_.query(), std::move(layout), *circuit_.work(), sink, [&] {
      changes.Pause();
      for (spine::Probe* probe : {&partners, &before, &after}) probe->Pause();
    });

    std::string key;
    for (bool has_change = changes.Next(); has_change;) {
      key = changes.key().substr(0, EncodedLength(key_types_, changes.key()));
      partners.Seek(key, key.size());
      const bool has_partner = partners.Next();
      has_change = has_partner ? PairKey(side, key, changes, partners, out)
                               : PassKey(side, key, changes, out);
      if (!follows_padding || !has_partner) continue;
      before.Seek(key, key.size());
      after.Seek(key, key.size());
      // A key's first right row takes back its padded rows, and its last one leaves them again.
      const int sign = static_cast<int>(before.Next()) - static_cast<int>(after.Next());
      for (partners.Rewind(); sign != 0 && partners.Next();)
        out.Add(partners.rest(), padding_, sign * partners.weight());
    }
    out.Flush();
  }

  // Both of the next functions move past the key's changes, and return whether there are others.

  bool PassKey(size_t side, std::string_view key, spine::WeightedScan& changes,
               RowEmitter& out) const {
    do {
      if (pads_ && side == kLeft)
        out.Add(changes.key().substr(key.size()), padding_, changes.weight());
      if (!changes.Next()) return false;
    } while (changes.key().starts_with(key));
    return true;
  }

  // `partners` is at its first row.
  bool PairKey(size_t side, std::string_view key, spine::WeightedScan& changes,
               spine::Probe& partners, RowEmitter& out) {
    const int64_t most_bytes = circuit_.work()->sizes().chunk / 4;
    while (true) {
      block_.bytes.clear();
      block_.ends_and_weights.clear();
      bool has_change = false;
      bool key_goes_on = false;
      do {
        block_.bytes += changes.key().substr(key.size());
        block_.ends_and_weights.emplace_back(block_.bytes.size(), changes.weight());
        has_change = changes.Next();
        key_goes_on = has_change && changes.key().starts_with(key);
      } while (key_goes_on &&
               std::ssize(block_.bytes) + (16 * std::ssize(block_.ends_and_weights)) < most_bytes);
      do {
        block_.ForEach([&](std::string_view row, int64_t weight) {
          const int64_t product = spine::MultiplyWeights(weight, partners.weight());
          side == kLeft ? out.Add(row, partners.rest(), product)
                        : out.Add(partners.rest(), row, product);
        });
      } while (partners.Next());
      if (!key_goes_on) return has_change;
      partners.Rewind();
      partners.Next();
    }
  }

  Circuit& circuit_;
  const sql::Plan& plan_;
  const bool pads_;
  arrow::DataTypeVector key_types_;
  std::array<SpineState*, 2> spines_{};
  std::array<std::vector<sql::ColumnId>, 2> payloads_;
  int64_t rows_collected_ = 0;
  std::string padding_;
  RowBlock block_;
};

}  // namespace

void RunJoin(Circuit& circuit, const sql::Plan& plan, const Sink& sink) {
  Join(circuit, plan).Run(sink);
}

}  // namespace weir::query
