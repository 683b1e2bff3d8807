#include "ingest/cdc/row_state.h"

#include <format>

#include "base/text.h"
#include "ingest/cdc/log_position.h"

namespace weir::ingest {

bool Hole::awaits_move() const {
  return since.ends_with(static_cast<char>(PositionRank::kBeforeMove));
}

Holes ParseHoles(std::string_view text, const VersionRef& row) {
  Holes holes;
  for (const std::string& part : Split(text, ',')) {
    const size_t equals = std::min(part.find('='), part.size());
    holes.push_back({part.substr(0, equals), part.substr(std::min(equals + 1, part.size())), row});
  }
  return holes;
}

std::string HolesToText(const Holes& holes) {
  std::string text;
  for (const Hole& hole : holes)
    text.append(text.empty() ? "" : ",").append(hole.column).append("=").append(hole.since);
  return text;
}

Holes HolesOfEvent(const EventNote& note, const VersionRef& event) {
  Holes holes = ParseHoles(note.columns, event);
  for (Hole& hole : holes) {
    if (note.kind == EventNote::kMoved)
      hole.since = WithRank(event.position(), PositionRank::kBeforeMove);
  }
  return holes;
}

bool RowState::Follows(const VersionRef& later, const VersionRef& earlier) const {
  if (!has_positions_) return rule_(*later.chunk, later.row, *earlier.chunk, earlier.row);
  return ingest::Follows({later.position(), hudi::IsDelete(later.op())},
                         {earlier.position(), hudi::IsDelete(earlier.op())});
}

// On a tie an event beats what is stored, and otherwise the later one wins.
bool RowState::IsBeatenBy(const VersionRef& version, Standing standing) const {
  if (standing != standing_) return standing > standing_;
  if (version.op() == kStoredRow && row_.op() != kStoredRow) return !Follows(row_, version);
  return Follows(version, row_);
}

void RowState::Add(const VersionRef& version, Holes holes, Standing standing) {
  VersionRef other = version;
  if (!row_ || IsBeatenBy(version, standing)) {
    std::swap(row_, other);
    std::swap(holes_, holes);
    std::swap(standing_, standing);
  }
  if (!other) return;
  if (hudi::IsDelete(other.op()) &&
      hudi::LacksOrdering(*other.chunk, other.row, rule_.ordering_columns()))
    erasure_ = other;
  overrides_stored_ |= standing == Standing::kLoadedAndStored &&
                       !rule_(*row_.chunk, row_.row, *other.chunk, other.row);
  for (Hole& hole : holes_) {
    const auto same = std::ranges::find(holes, hole.column, &Hole::column);
    std::string since(same != holes.end() ? same->since : other.position());
    // A delete has no value to give, and no older version has one either.
    if (hudi::IsDelete(other.op())) since = WithRank(since, PositionRank::kBeforeMove);
    if (since <= hole.since) continue;
    hole.since = std::move(since);
    hole.value = same != holes.end() ? same->value : other;
  }
}

bool RowState::is_stored() const {
  return row_.op() == kStoredRow && std::ranges::all_of(holes_, [](const Hole& hole) {
           return hole.value.op() == kStoredRow;
         });
}

EventNote EventNote::Parse(std::string_view text) {
  const size_t colon = text.find(':');
  if (colon == std::string_view::npos) return {};
  return {static_cast<Kind>(text[0]), ParseNumber<uint64_t>(text.substr(1, colon - 1)).value_or(0),
          text.substr(colon + 1)};
}

std::string EventNote::Text() const {
  return std::format("{}{}:{}", static_cast<char>(kind), event, columns);
}

}  // namespace weir::ingest
