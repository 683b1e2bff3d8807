#pragma once

#include <map>
#include <string>
#include <string_view>

#include "base/errors.h"

namespace weir::hudi {

// The content of a Java properties file, in UTF-8.
using Properties = std::map<std::string, std::string, std::less<>>;

// Formatting starts the text with a checksum, which parsing verifies.
Result<Properties> ParseProperties(std::string_view latin1);
std::string FormatProperties(const Properties& properties);

std::string PropertyOr(const Properties& properties, std::string_view key,
                       std::string_view fallback = "");
bool IsTrue(const Properties& properties, std::string_view key);

}  // namespace weir::hudi
