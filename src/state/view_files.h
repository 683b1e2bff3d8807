#pragma once

#include "base/text.h"

// What a view has in `.hoodie` beside a table's files. See docs/reference/format.md.
namespace weir::state {

// The name of the commit state that holds its manifest.
constexpr const char* kViewManifestState = "view";
constexpr const char* kViewStateFolder = ".hoodie/weir/view/v1";
// It is there from the start of a drop until the rows are gone.
constexpr const char* kViewDropMarker = ".hoodie/weir.dropping";

// The generation of the refresh that wrote a file of state. Empty for any other file.
inline std::optional<int64_t> GenerationOfStateFile(std::string_view name) {
  return ParseNumber<int64_t>(name.substr(0, name.find('-')));
}

}  // namespace weir::state
