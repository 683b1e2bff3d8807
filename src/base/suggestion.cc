#include "base/suggestion.h"

#include <algorithm>
#include <numeric>

#include "base/text.h"

namespace weir {
namespace {

// How many letters must be added, dropped, replaced or swapped with their neighbour.
size_t EditDistance(std::string_view left, std::string_view right) {
  std::vector<size_t> before_last(right.size() + 1);
  std::vector<size_t> last(right.size() + 1);
  std::vector<size_t> row(right.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (size_t l = 1; l <= left.size(); ++l) {
    before_last.swap(last);
    last.swap(row);
    row[0] = l;
    for (size_t r = 1; r <= right.size(); ++r) {
      const size_t replaced = last[r - 1] + (left[l - 1] == right[r - 1] ? 0 : 1);
      row[r] = std::min({last[r] + 1, row[r - 1] + 1, replaced});
      if (l > 1 && r > 1 && left[l - 1] == right[r - 2] && left[l - 2] == right[r - 1])
        row[r] = std::min(row[r], before_last[r - 2] + 1);
    }
  }
  return row.back();
}

}  // namespace

std::string NearestName(std::string_view typed, const std::vector<std::string>& known,
                        size_t most_edits) {
  constexpr size_t kLongestName = 256;
  if (typed.size() > kLongestName) return "";
  const std::string wanted = ToLower(typed);
  size_t too_far = std::min(typed.size() / 3, most_edits) + 1;
  std::string nearest;
  for (const std::string& name : known) {
    if (name.size() > kLongestName) continue;
    const size_t distance = EditDistance(wanted, ToLower(name));
    if (distance >= too_far) continue;
    too_far = distance;
    nearest = name;
  }
  return nearest;
}

std::string DidYouMean(std::string_view typed, const std::vector<std::string>& known) {
  const std::string nearest = NearestName(typed, known);
  return nearest.empty() ? "" : " (did you mean " + nearest + "?)";
}

}  // namespace weir
