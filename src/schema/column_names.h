#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

// The rule by which any name becomes one that Avro allows. docs/reference/input.md has it, and
// since tables are matched to their input by it, it cannot change.
namespace weir::schema {

// Empty if nothing of the name is left.
std::string StoredName(std::string_view name);

// Applies StoredName to each part of each dotted path.
std::vector<std::string> StoredPaths(std::vector<std::string> paths);

// Two names stand for one column if this is the same for both. Only a NameIndex also ignores the
// case of letters beyond ASCII.
std::string FoldedName(std::string_view name);

// The stored name with its escapes as letters again, all in one case. Empty if it has no escape. An
// ASCII name such as sku0410 only seems to have one, so a NameIndex compares no two of those by
// this.
std::string CaselessName(std::string_view name);

// Finds a column by its stored name or its original one, in any case. The nearest spelling wins,
// and among equals the one that was added first.
class NameIndex {
 public:
  NameIndex() = default;
  explicit NameIndex(const std::vector<std::string>& names);

  void Add(std::string_view name, int position);
  // -1 if there is none.
  int Find(std::string_view name) const;
  bool Has(std::string_view name) const { return Find(name) >= 0; }

 private:
  using Positions = std::map<std::string, int, std::less<>>;
  Positions exact_;
  Positions folded_;
  Positions caseless_;
};

// Whether a NameIndex with one of them finds the other.
bool IsSameName(std::string_view one, std::string_view other);

// IsSameName for dotted paths. The dots of `typed` may also be part of one name.
bool IsSamePath(const std::string& typed, const std::string& stored);

}  // namespace weir::schema
