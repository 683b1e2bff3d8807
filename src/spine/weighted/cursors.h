#pragma once

#include "spine/run_merger.h"
#include "spine/run_tournament.h"
#include "spine/weighted/page.h"

// Both cursors give each key once, in order, with the sum of its weights in all runs, and leave out
// keys whose sum is 0. They throw what fails.
//
// Call Pause before anything that may allocate much: it lets go of resident runs, so that spilling
// them frees them. It also looks for a request to stop.
namespace weir::spine {

// How much of a key is its index key: the part that probes look for, and that filters hold.
using IndexLength = std::function<size_t(std::string_view key)>;

// Walks all rows.
class WeightedScan {
 public:
  explicit WeightedScan(const Runs& runs) : runs_(runs), rows_(runs, {0, 0}) {}
  ~WeightedScan();
  WeightedScan(const WeightedScan&) = delete;
  WeightedScan& operator=(const WeightedScan&) = delete;

  // Moves to the next row, if there is one.
  bool Next();
  std::string_view key() const { return key_; }
  int64_t weight() const { return weight_; }
  void Pause();

 private:
  Runs runs_;
  RunTournament rows_;
  bool is_paused_ = true;
  std::string key_;
  int64_t weight_ = 0;
};

// Finds the rows of many prefixes in one pass over each run. It skips what a stored run's index or
// filters rule out.
class Probe {
 public:
  explicit Probe(const Runs& runs);
  ~Probe();
  Probe(const Probe&) = delete;
  Probe& operator=(const Probe&) = delete;

  // Goes to just before the rows that start with `prefix`. That must sort after the last one and
  // all keys with it, and start with an index key of `index_length` bytes.
  void Seek(std::string_view prefix, size_t index_length);
  // Goes back to just before the rows of the current prefix.
  void Rewind();

  // Moves to the prefix's next row, if there is one.
  bool Next();
  // What follows the prefix.
  std::string_view rest() const { return rest_; }
  int64_t weight() const { return weight_; }
  void Pause();

 private:
  struct Reader {
    std::shared_ptr<const Run> run;
    Run::Position at;  // It may have let go of the page.
    Strings keys;
    bool has_ended = false;
    bool matches = false;  // The current row has the prefix.
    int64_t start = 0;     // The prefix's first row.
    std::string floor;     // No row from here on has a lower key.

    int64_t row() const { return at.first_row + at.row; }
    std::string_view key() const { return keys[at.row]; }
    // Returns false past the end.
    bool MoveTo(int64_t row);
  };

  // Returns whether the reader has a row with the prefix.
  bool Advance(Reader& reader, size_t index_length) const;
  void Wait(Reader* reader);

  std::vector<Reader> readers_;
  std::vector<Reader*> waiting_;  // A heap, with the lowest floor on top.
  std::vector<Reader*> active_;   // Those that have rows with the prefix.
  std::vector<Reader*> asked_;
  std::string prefix_;
  std::string rest_;
  int64_t weight_ = 0;
};

}  // namespace weir::spine
