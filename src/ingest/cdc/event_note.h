#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <unordered_set>

#include "memory/budget.h"

namespace weir::ingest {

// In the rows that changes become: what the fold must know of one beside its values, or null.
constexpr const char* kNoteColumn = "_weir_note";

struct EventNote {
  enum Kind : char {
    kNone = 0,
    kUnchanged = '=',  // An update has left out some values.
    kMoved = '!',      // As kUnchanged, in a row that has just got its key.
    kLoaded = '#',     // The row is of a full load.
  };

  Kind kind = kNone;
  uint64_t event = 0;        // A hash of the event's text.
  std::string_view columns;  // Those left out, by FoldedName and separated by commas.

  // The result points into the text.
  static EventNote Parse(std::string_view text);
  std::string Text() const;
};

// Events, each by the hash of its text. It is charged to the budget.
class EventSet {
 public:
  explicit EventSet(MemoryBudget& budget) : memory_(budget) {}

  Status Add(uint64_t event) {
    constexpr int64_t kBytesOfEvent = 48;
    events_.insert(event);
    return At("the list of events that lack values", memory_.Resize(size() * kBytesOfEvent));
  }
  bool contains(uint64_t event) const { return events_.contains(event); }
  int64_t size() const { return std::ssize(events_); }

 private:
  Reservation memory_;
  std::unordered_set<uint64_t> events_;
};

}  // namespace weir::ingest
