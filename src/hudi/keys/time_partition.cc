#include "hudi/keys/time_partition.h"

#include <array>

#include "base/text.h"

namespace weir::hudi {
namespace {

struct GrainWords {
  TimeGrain grain;
  std::string_view name;
  std::string_view pattern;
};

// In the order of TimeGrain.
constexpr std::array<GrainWords, 4> kGrains = {{{TimeGrain::kYear, "year", "yyyy"},
                                                {TimeGrain::kMonth, "month", "yyyy-MM"},
                                                {TimeGrain::kDay, "day", "yyyy-MM-dd"},
                                                {TimeGrain::kHour, "hour", "yyyy-MM-dd-HH"}}};

}  // namespace

std::string_view NameOfGrain(TimeGrain grain) {
  return kGrains.at(static_cast<size_t>(grain)).name;
}

std::string_view PatternOfGrain(TimeGrain grain) {
  return kGrains.at(static_cast<size_t>(grain)).pattern;
}

std::optional<TimeGrain> GrainOfPattern(std::string_view pattern) {
  for (const GrainWords& words : kGrains) {
    if (words.pattern == pattern) return words.grain;
  }
  return std::nullopt;
}

PartitionTerm PartitionTerm::Parse(std::string_view text) {
  const std::string_view term = Trim(text);
  if (const size_t open = term.find('('); open != std::string_view::npos && term.ends_with(')')) {
    const std::string name = ToLower(Trim(term.substr(0, open)));
    const std::string_view column = Trim(term.substr(open + 1, term.size() - open - 2));
    for (const GrainWords& words : kGrains) {
      if (words.name == name && !column.empty()) return {std::string(column), words.grain};
    }
  }
  return {std::string(text)};
}

std::string PartitionTerm::Text() const {
  return grain ? Concat(NameOfGrain(*grain), "(", column, ")") : column;
}

std::vector<std::string> PartitionColumns(std::vector<std::string> terms) {
  for (std::string& term : terms) term = PartitionTerm::Parse(term).column;
  return terms;
}

}  // namespace weir::hudi
