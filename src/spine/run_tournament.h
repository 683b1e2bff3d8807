#pragma once

#include <limits>

#include "spine/run.h"

namespace weir::spine {

// Walks the rows of several runs in order of shard, key and arrival.
//
// It is a loser tree, played anew for each shard. It compares eight bytes of each key, taken from
// just past the beginning that the keys share, and looks at whole keys only on a tie.
class RunTournament {
 public:
  struct Cursor {
    std::shared_ptr<const Run> run;  // Null once it has no more rows.
    Run::Position at;
    int64_t end = 0;  // Of the current shard's rows in the page.
    Strings keys;
    const uint32_t* row_bytes = nullptr;
    int source = -1;  // For the caller to note things of the page; reset with each new one.

    bool HasRow() const { return at.row < end; }
    [[gnu::always_inline]] std::string_view Key() const { return keys[at.row]; }
  };

  RunTournament(std::span<const std::shared_ptr<const Run>> runs, ShardRange shards);

  // Call Resume before looking at rows. Pause lets go of resident pages, so that a spill frees
  // them.
  Status Resume();
  void Pause();

  // Whether the current shard has a row left, which is then the winner's.
  bool HasRow() const { return !cursors_.empty() && cursors_[winner_.cursor].HasRow(); }
  Cursor& winner() { return cursors_[winner_.cursor]; }
  // Rows with one key have one prefix, as long as no page is turned in between.
  uint64_t winner_prefix() const { return winner_.prefix; }
  uint32_t shard() const { return shard_; }

  // Whether Pop will let go of the winner's page.
  bool EndsPage() { return winner().at.row + 1 == winner().end; }

  // Moves past the winner's row. A failure to read is thrown.
  void Pop() {
    WEIR_ASSERT(HasRow() && winner().at.page != nullptr);
    Cursor& cursor = winner();
    if (++cursor.at.row == cursor.end) [[unlikely]] {
      if (!TurnPage(cursor)) return PlayAll();
    }
    // There are more runs than the processor's own prefetcher can follow.
    if (cursor.at.row + kPrefetchRows < cursor.end)
      __builtin_prefetch(cursor.keys[cursor.at.row + kPrefetchRows].data());
    Head head = HeadOf(winner_.cursor);
    for (size_t node = (cursors_.size() + head.cursor) / 2; node > 0; node /= 2) {
      // Which side wins is as good as random, so swap by mask instead of by branch.
      Head& other = losers_[node];
      const uint64_t swap = -static_cast<uint64_t>(Precedes(other, head));
      const uint64_t prefix_change = (other.prefix ^ head.prefix) & swap;
      const size_t cursor_change = (other.cursor ^ head.cursor) & swap;
      other = {other.prefix ^ prefix_change, other.cursor ^ cursor_change};
      head = {head.prefix ^ prefix_change, head.cursor ^ cursor_change};
    }
    winner_ = head;
  }

  // Once a shard has no row left. Returns false if it was the last.
  bool StartNextShard();

 private:
  static constexpr int64_t kPrefetchRows = 4;

  struct Head {
    uint64_t prefix;
    size_t cursor;
  };

  Head HeadOf(size_t cursor) const {
    if (!cursors_[cursor].HasRow()) return {std::numeric_limits<uint64_t>::max(), cursor};
    return {KeyPrefix(cursors_[cursor].Key(), shared_.size()), cursor};
  }

  bool Precedes(Head left, Head right) const {
    if (left.prefix == right.prefix) [[unlikely]] {
      return BreaksTie(cursors_[left.cursor], cursors_[right.cursor]);
    }
    return left.prefix < right.prefix;
  }

  static bool BreaksTie(const Cursor& left, const Cursor& right);
  // Finds the cursor's row again, or the next that is wanted, and loads its page.
  Status Seek(Cursor& cursor) const;
  void FindEnd(Cursor& cursor) const;
  // Returns false if the new page's keys lack the shared beginning.
  bool TurnPage(Cursor& cursor);
  void PlayAll();
  Head Play(size_t node);

  std::vector<Cursor> cursors_;
  ShardRange shards_;
  bool started_ = false;
  uint32_t shard_;
  std::string shared_;  // What all keys of the current shard in the loaded pages begin with.
  std::vector<Head> losers_;
  Head winner_{};
};

}  // namespace weir::spine
