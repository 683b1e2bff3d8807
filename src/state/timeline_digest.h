#pragma once

#include "hudi/timeline/commit_metadata.h"

// While archival is held back, the active timeline grows to thousands of commits. The digest has
// what commands would otherwise read all of those for. It is only a cache: it is passed over if it
// is missing or damaged, and is not used for a short timeline. docs/reference/format.md has its
// form.
namespace weir::state {

// Calls `visit`, in any order, with each group that a commit on the timeline has replaced.
Status ForEachReplacedGroup(
    const Context& context, int table_version, const hudi::Timeline& timeline,
    const std::function<void(const std::string& instant, hudi::FileGroupId)>& visit);

// Some of the timeline's commits, among them the last that has set the state `name`, if one has.
Result<std::vector<hudi::Instant>> CommitsThatMayHaveState(const Context& context,
                                                           const hudi::Timeline& timeline,
                                                           const std::string& name);

// Does nothing for a short timeline. The timeline must have been listed under the lock, which need
// not be held any more: a digest that replaces a newer one is still true of what it covers.
Status StoreDigest(const Context& context, int table_version, const hudi::Timeline& timeline);

}  // namespace weir::state
