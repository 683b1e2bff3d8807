#pragma once

#include "scan/slice/base_file.h"

namespace weir::scan {

// Row groups of a base file that need not be read, unless a log record has one of their keys: the
// base row then decides whether that record counts. The file must outlive this.
class SkippedRowGroups {
 public:
  // Skips those of the file's row groups that are not in `wanted`, which is sorted.
  SkippedRowGroups(BaseFile& file, const std::vector<int>& wanted);

  bool empty() const { return skipped_.empty(); }

  // Takes back those that may hold the key.
  void Require(std::string_view key) {
    std::erase_if(skipped_, [&](const Skipped& group) {
      return !group.keys || (key >= group.keys->first && key <= group.keys->second);
    });
  }

  // Narrows the file to the others.
  void Apply() const;

 private:
  struct Skipped {
    int index;
    std::optional<std::pair<std::string, std::string>> keys;
  };

  BaseFile& file_;
  std::vector<Skipped> skipped_;
};

}  // namespace weir::scan
