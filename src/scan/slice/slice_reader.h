#pragma once

#include "hudi/version_merger.h"
#include "scan/selection.h"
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

// The slice's base file, if it has one, narrowed to the rows that may have the query's keys.
Result<std::optional<BaseFile>> OpenBase(const Context& context, const FileSlice& slice,
                                         const Selection& query);

// The query's output for a slice: its base file, streamed past its sorted log records. `projection`
// is of the query's columns. The context and the query must outlive the stream.
Result<std::unique_ptr<ChunkStream>> ReadSlice(const Context& context, const Snapshot& snapshot,
                                               const FileSlice& slice, const Selection& query,
                                               const Projection& projection);

// All of a slice, sorted by key. The context and the projection must outlive the stream.
Result<std::unique_ptr<ChunkStream>> MergeSlice(const Context& context, const Snapshot& snapshot,
                                                const FileSlice& slice,
                                                const Projection& projection,
                                                hudi::VersionMerger::Output output);

// The working memory that reading one slice takes.
int64_t SliceReaderBytes(const Context& context, const Snapshot& snapshot);

}  // namespace weir::scan
