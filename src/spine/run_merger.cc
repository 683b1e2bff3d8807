#include "spine/run_merger.h"

#include <algorithm>
#include <limits>

#include "spine/gather.h"
#include "spine/key_sort.h"

namespace weir {
namespace {

// A k-way merge by a loser tree. It compares eight bytes of each key, taken from just past the
// beginning that all keys share, and looks at whole keys only on a tie.
class RunMerger : public ChunkStream {
 public:
  RunMerger(std::vector<Segment> segments, Supersedes supersedes, int64_t chunk_bytes,
            Executor& executor, arrow::MemoryPool* pool)
      : segments_(std::move(segments)),
        supersedes_(std::move(supersedes)),
        chunk_bytes_(chunk_bytes),
        executor_(executor),
        pool_(pool),
        losers_(segments_.size()) {
    std::ranges::stable_sort(segments_, {}, [](const Segment& s) { return s.run->arrival; });
    for (const Segment& segment : segments_) {
      sources_.push_back(&segment.run->rows);
      keys_.emplace_back(*segment.run->rows[0]);
    }
    if (segments_.empty()) return;
    shared_bytes_ = SharedBytes();
    winner_ = Play(1);
  }

  Result<std::optional<Chunk>> Next() override {
    if (segments_.empty() || Exhausted(winner_.segment)) return std::nullopt;
    Picks picks(pool_);
    for (int64_t bytes = 0; bytes < chunk_bytes_ && !Exhausted(winner_.segment);) {
      const uint64_t prefix = winner_.prefix;
      size_t kept = winner_.segment;
      int64_t kept_row = Pop();
      while (supersedes_ && winner_.prefix == prefix && !Exhausted(winner_.segment) &&
             HeadKey(winner_.segment) == keys_[kept][kept_row]) {
        const size_t rival = winner_.segment;
        const int64_t rival_row = Pop();
        if (supersedes_(*sources_[rival], rival_row, *sources_[kept], kept_row)) {
          kept = rival;
          kept_row = rival_row;
        }
      }
      picks.Add(kept, kept_row);
      const int64_t* row_bytes = &segments_[kept].run->row_bytes[kept_row];
      PrefetchAhead(row_bytes);
      PrefetchAhead(keys_[kept][kept_row].data());
      bytes += *row_bytes;
    }
    return Gather(sources_, picks, executor_, pool_);
  }

 private:
  struct Head {
    uint64_t prefix;
    size_t segment;
  };

  bool Exhausted(size_t segment) const {
    return segments_[segment].begin == segments_[segment].end;
  }
  std::string_view HeadKey(size_t segment) const {
    return keys_[segment][segments_[segment].begin];
  }

  size_t SharedBytes() const {
    std::string_view shared = HeadKey(0);
    for (size_t i = 0; i < segments_.size(); ++i) {
      for (const std::string_view key : {HeadKey(i), keys_[i][segments_[i].end - 1]}) {
        shared = shared.substr(0, std::ranges::mismatch(shared, key).in1 - shared.begin());
      }
    }
    return shared.size();
  }

  Head HeadOf(size_t segment) const {
    if (Exhausted(segment)) return {std::numeric_limits<uint64_t>::max(), segment};
    return {KeyPrefix(HeadKey(segment), shared_bytes_), segment};
  }

  bool BreaksTie(size_t left, size_t right) const {
    if (Exhausted(left) || Exhausted(right)) return Exhausted(right);
    const int order = HeadKey(left).compare(HeadKey(right));
    return order != 0 ? order < 0 : left < right;
  }

  bool Precedes(Head left, Head right) const {
    if (left.prefix == right.prefix) [[unlikely]] {
      return BreaksTie(left.segment, right.segment);
    }
    return left.prefix < right.prefix;
  }

  // Node n has the children 2n and 2n + 1, and the leaves follow the inner nodes.
  Head Play(size_t node) {
    if (node >= segments_.size()) return HeadOf(node - segments_.size());
    Head winner = Play(2 * node);
    losers_[node] = Play((2 * node) + 1);
    if (Precedes(losers_[node], winner)) std::swap(losers_[node], winner);
    return winner;
  }

  // Takes the winner's row, and finds the next winner.
  int64_t Pop() {
    const int64_t row = segments_[winner_.segment].begin++;
    Head head = HeadOf(winner_.segment);
    for (size_t node = (segments_.size() + head.segment) / 2; node > 0; node /= 2) {
      // Which side wins is as good as random, so swap by mask instead of by branch.
      Head& other = losers_[node];
      const uint64_t swap = -static_cast<uint64_t>(Precedes(other, head));
      const uint64_t prefix_change = (other.prefix ^ head.prefix) & swap;
      const size_t segment_change = (other.segment ^ head.segment) & swap;
      other = {other.prefix ^ prefix_change, other.segment ^ segment_change};
      head = {head.prefix ^ prefix_change, head.segment ^ segment_change};
    }
    winner_ = head;
    return row;
  }

  std::vector<Segment> segments_;  // In arrival order; `begin` advances.
  Supersedes supersedes_;
  int64_t chunk_bytes_;
  Executor& executor_;
  arrow::MemoryPool* pool_;
  std::vector<const Chunk*> sources_;
  std::vector<Strings> keys_;
  size_t shared_bytes_ = 0;
  std::vector<Head> losers_;
  Head winner_{};
};

}  // namespace

std::unique_ptr<ChunkStream> MergeSegments(std::vector<Segment> segments, Supersedes supersedes,
                                           int64_t chunk_bytes, Executor& executor,
                                           arrow::MemoryPool* pool) {
  return std::make_unique<RunMerger>(std::move(segments), std::move(supersedes), chunk_bytes,
                                     executor, pool);
}

}  // namespace weir
