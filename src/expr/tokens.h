#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/errors.h"

namespace weir::expr {

struct Token {
  enum Kind : uint8_t {
    kWord,        // A keyword or a name.
    kQuotedName,  // In backticks.
    kString,      // In single quotes or, as in Spark, double ones.
    kNumber,
    kSymbol,
    kEnd,
  };
  Kind kind = kEnd;
  std::string text;  // Without quotes.
  size_t offset = 0;
};

// The last token is kEnd.
Result<std::vector<Token>> Tokenize(std::string_view sql);

// Bad input, with the place of the byte `offset` in `sql`.
Status ErrorAt(std::string_view sql, size_t offset, std::string_view message);

}  // namespace weir::expr
