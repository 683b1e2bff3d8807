#pragma once

#include <string_view>

// How AWS DMS names its files.
namespace weir::stream {

// As LOAD00000001, or in a parallel load SEGMENT1_LOAD00000001 or LOAD_1_00000001.
bool IsFullLoad(std::string_view path);

// The name of a file of changes, such as 20250131-093000123.csv, which sorts as DMS wrote them in
// whatever folders. Empty for any other file.
std::string_view TimedNameOf(std::string_view path);

}  // namespace weir::stream
