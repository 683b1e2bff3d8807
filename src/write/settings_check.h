#pragma once

#include "base/options.h"
#include "scan/snapshot.h"

namespace weir {

// Fails for options that the table must not store, since they suit neither it nor each other.
Status CheckSettings(const SettingMap& settings, const Snapshot& snapshot);

Status CheckClusterable(const Snapshot& snapshot, const std::vector<std::string>& sort_by);

}  // namespace weir
