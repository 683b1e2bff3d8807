#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace weir {

// The one of `known` that `typed` is most likely a slip for. Empty if none is near enough.
std::string NearestName(std::string_view typed, const std::vector<std::string>& known,
                        size_t most_edits = 3);

// " (did you mean NAME?)", or nothing.
std::string DidYouMean(std::string_view typed, const std::vector<std::string>& known);

}  // namespace weir
