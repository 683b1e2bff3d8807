#pragma once

#include <string_view>
#include <vector>

#include "base/errors.h"

// JSON, taken apart one level at a time. All text is raw, and stays within the padded text that it
// came from.
namespace weir::ingest {

class JsonMembers {
 public:
  struct Member {
    std::string_view name;  // Without its quotes.
    std::string_view value;
  };

  // Of an object, or of an array, whose members have no names. Null, or no text, has none.
  Status Parse(std::string_view padded);

  const std::vector<Member>& all() const { return members_; }
  // Empty if it is missing or null.
  std::string_view operator[](std::string_view name) const;
  bool has(std::string_view name) const;

 private:
  std::vector<Member> members_;
};

// Without its quotes, if it has them. Escapes stay.
inline std::string_view Unquoted(std::string_view value) {
  return value.size() >= 2 && value[0] == '"' ? value.substr(1, value.size() - 2) : value;
}

// The text that a name or an unquoted string stands for.
std::string Unescaped(std::string_view raw);

}  // namespace weir::ingest
