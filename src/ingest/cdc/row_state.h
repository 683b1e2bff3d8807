#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <unordered_set>

#include "hudi/row_versions.h"
#include "memory/budget.h"

// One key's row, folded from versions that come in any order, and that may lack some values.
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

// What the op of a version says of where it is from, beside kUpsert and kDelete for an event.
constexpr hudi::RowOp kStoredRow = hudi::RowOp::kUpdate;
// A version from the row's old key, which only gives values.
constexpr hudi::RowOp kCarriedRow = hudi::RowOp::kInsert;

struct VersionRef {
  std::shared_ptr<const Chunk> chunk;
  int64_t row = 0;

  explicit operator bool() const { return chunk != nullptr; }
  std::string_view key() const { return TextAt(hudi::kKeyColumn); }
  hudi::RowOp op() const { return hudi::OpsOf(*chunk)[row]; }
  // Only for events that have positions, as Debezium's do.
  std::string_view position() const { return TextAt(hudi::kFirstOrderingColumn); }
  // Empty for null.
  std::string_view TextAt(size_t column) const {
    return (*chunk)[column]->IsNull(row) ? "" : Strings(*(*chunk)[column])[row];
  }
};

// A column whose value is not of the row's own position.
struct Hole {
  std::string column;  // By FoldedName.
  std::string since;   // The position that its value is of. Empty if it has none.
  VersionRef value;

  bool is_filled() const { return !since.empty() && !awaits_move(); }
  bool awaits_move() const;  // Its value is with the row's old key.
};

using Holes = std::vector<Hole>;

// As "bio=POSITION,photo=". Their values are those of `row`.
Holes ParseHoles(std::string_view text, const VersionRef& row);
std::string HolesToText(const Holes& holes);
Holes HolesOfEvent(const EventNote& note, const VersionRef& event);

// A version beats those of a lower standing, whatever their ordering values.
enum class Standing : uint8_t { kLoaded, kLoadedAndStored, kChanged };

// The greatest version is the row. Each of its holes has the value of the greatest version that has
// one, and that is so whichever comes first.
class RowState {
 public:
  // With `has_positions`, the ordering column is kPositionColumn.
  RowState(hudi::MergeRule rule, bool has_positions) : rule_(rule), has_positions_(has_positions) {}

  void Add(const VersionRef& version, Holes holes, Standing standing);
  // Call it for each event that has holes.
  void NoteEventWithHoles(uint64_t event) { events_with_holes_.push_back(event); }

  const VersionRef& row() const { return row_; }
  const Holes& holes() const { return holes_; }
  Standing standing() const { return standing_; }
  const std::vector<uint64_t>& events_with_holes() const { return events_with_holes_; }
  // Whether the table has the row as it is here.
  bool is_stored() const;
  // A delete without an ordering value, which the row came after.
  const VersionRef& erasure() const { return erasure_; }
  // Whether it has beaten a stored row to which it would lose in an upsert.
  bool overrides_stored() const { return overrides_stored_; }

 private:
  bool Follows(const VersionRef& later, const VersionRef& earlier) const;
  bool IsBeatenBy(const VersionRef& version, Standing standing) const;

  hudi::MergeRule rule_;
  bool has_positions_;
  VersionRef row_;
  Holes holes_;
  Standing standing_ = Standing::kChanged;
  std::vector<uint64_t> events_with_holes_;
  VersionRef erasure_;
  bool overrides_stored_ = false;
};

}  // namespace weir::ingest
