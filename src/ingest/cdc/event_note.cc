#include "ingest/cdc/event_note.h"

#include <format>

#include "base/text.h"

namespace weir::ingest {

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
