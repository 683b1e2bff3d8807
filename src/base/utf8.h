#pragma once

#include <string_view>

namespace weir {

bool IsAscii(std::string_view text);
bool IsUtf8(std::string_view text);

}  // namespace weir
