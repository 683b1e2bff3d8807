#include "publish/hive/unfinished_marks.h"

#include <algorithm>

#include "base/text.h"

namespace weir::hive {
namespace {

// The value is when it was made, in milliseconds since 1970.
constexpr std::string_view kMarkPrefix = "weir.sync.unfinished.";
constexpr std::chrono::hours kMarkLife(1);

}  // namespace

UnfinishedMarks::UnfinishedMarks(const Parameters& found, const std::string& own_id, TimePoint now)
    : own_key_(Concat(kMarkPrefix, own_id)), now_(now) {
  const int64_t oldest = (now - kMarkLife).time_since_epoch().count();
  for (const auto& [key, value] : found) {
    if (!key.starts_with(kMarkPrefix)) continue;
    has_any_ = true;
    if (key == own_key_ || ParseNumber<int64_t>(value).value_or(oldest) < oldest)
      removable_.push_back(key);
  }
}

Parameters UnfinishedMarks::MarkOwn() {
  if (std::ranges::count(removable_, own_key_) == 0) removable_.push_back(own_key_);
  return {{own_key_, Concat(now_.time_since_epoch().count())}};
}

}  // namespace weir::hive
