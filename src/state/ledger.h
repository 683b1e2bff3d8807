#pragma once

#include "config/context.h"
#include "hudi/row_versions.h"

// What an ingest remembers, by key, when that is too much for each commit to hold.
namespace weir::state {

constexpr const char* kLedgerFolder = ".hoodie/weir/ingest/v1";

// An immutable file of versions, sorted by key, with each key once. It counts only while a
// checkpoint names it.
struct LedgerRun {
  std::string name;  // It starts with the generation of the first checkpoint to name it.
  int64_t rows = 0;
  int64_t bytes = 0;
  int64_t needed_until = INT64_MAX;  // In milliseconds since 1970.

  // Reads all of it.
  Status Verify(const Context& context) const;
};

// Oldest first. Each has more than twice the rows of the next, so there are few.
using LedgerRuns = std::vector<LedgerRun>;

// The generation of the checkpoint that wrote the file. Empty for any other file.
std::optional<int64_t> GenerationOfLedgerFile(std::string_view name);

class Ledger {
 public:
  // A version's columns from the ordering ones on. The context must outlive this and its streams.
  Ledger(const Context& context, const arrow::DataTypeVector& ordering,
         const arrow::DataTypeVector& payload);

  // The winning version of each key.
  std::unique_ptr<ChunkStream> Read(const LedgerRuns& runs) const;

  // The winning versions of two streams that are sorted by key and have each key once.
  std::unique_ptr<ChunkStream> Merged(std::unique_ptr<ChunkStream> earlier,
                                      std::unique_ptr<ChunkStream> later) const;

  struct Addition {
    std::unique_ptr<ChunkStream> versions;  // Later than those of any run.
    int64_t rows;
    int64_t needed_until;
    int64_t generation;
    std::function<bool(const Chunk&, int64_t row)> keeps;  // For all that it writes.
  };
  // Durably writes one file, which may take the place of the last runs.
  Result<LedgerRuns> Add(LedgerRuns runs, Addition addition) const;

 private:
  std::unique_ptr<ChunkStream> ReadRun(const LedgerRun& run) const;
  Status WriteBlock(const Chunk& versions, arrow::io::OutputStream& file) const;

  const Context& context_;
  hudi::MergeRule rule_;
  std::shared_ptr<arrow::Schema> schema_;
};

}  // namespace weir::state
