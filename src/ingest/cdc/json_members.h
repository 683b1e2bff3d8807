#pragma once

#include <map>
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

  // For values that were never JSON, each as its text.
  void Assign(const std::vector<Member>& members) { members_ = members; }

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

// Gives KeyOfName, which is slow, for the names of members. For one thread.
class KeysOfNames {
 public:
  // The result holds until the next call.
  const std::string& operator()(std::string_view raw_name);

 private:
  std::map<std::string, std::string, std::less<>> known_;
};

}  // namespace weir::ingest
