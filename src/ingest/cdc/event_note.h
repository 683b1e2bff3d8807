#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace weir::ingest {

// In the rows that changes become: what the fold must know of one beside its values, or null.
constexpr const char* kNoteColumn = "_weir_note";

struct EventNote {
  enum Kind : char {
    kNone = 0,
    kUnchanged = '=',  // An update has left out some values.
    kMoved = '!',      // The same, and the row has just got its key.
    kLoaded = '#',     // The row is of a full load.
  };

  Kind kind = kNone;
  uint64_t event = 0;        // A hash of the event's text.
  std::string_view columns;  // Those left out, by FoldedName and separated by commas.

  // The result points into the text.
  static EventNote Parse(std::string_view text);
  std::string Text() const;
};

}  // namespace weir::ingest
