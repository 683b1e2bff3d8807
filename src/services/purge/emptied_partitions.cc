#include <parquet/metadata.h>

#include "base/mutex.h"
#include "codec/parquet/reader.h"
#include "scan/file_slices.h"
#include "services/purge/purge.h"
#include "storage/tree_walk.h"

namespace weir::services {
namespace {

// A listing of the table's files would not show a partition that has none.
class EmptiedPartitionFinder : public TreeGuide {
 public:
  EmptiedPartitionFinder(const Context& context, const scan::Snapshot& snapshot)
      : context_(context), snapshot_(snapshot) {}

  Step Decide(const std::string& /*folder*/) const override { return {Step::kList}; }

  Status Visit(const std::string& folder, std::vector<FileEntry>& entries) override {
    std::erase_if(entries, [](const FileEntry& entry) { return entry.name == ".hoodie"; });
    const bool is_partition = std::ranges::any_of(entries, [](const FileEntry& entry) {
      return entry.name.starts_with(hudi::kPartitionMetadataFile);
    });
    if (!is_partition) return Status::OK();
    ARROW_ASSIGN_OR_RAISE(const scan::GroupFiles groups,
                          scan::GroupEntries(*context_.storage, folder, entries));
    ARROW_ASSIGN_OR_RAISE(const auto slices, scan::SlicesOf(context_, snapshot_, groups));
    // One footer at a time fits in any budget.
    const MutexLock lock(mutex_);
    for (const scan::FileSlice& slice : slices) {
      if (!slice.logs.empty() || !slice.base) return Status::OK();
      ARROW_ASSIGN_OR_RAISE(
          const auto bytes,
          scan::OpenDataFile(context_, JoinPath(folder, slice.base->name.ToString())));
      ARROW_ASSIGN_OR_RAISE(const pq::ParquetFile file,
                            pq::ParquetFile::Open(bytes, context_.work));
      if (file.metadata().num_rows() > 0) return Status::OK();
    }
    found_.insert(folder);
    return Status::OK();
  }

  std::set<std::string> Finish() {
    const MutexLock lock(mutex_);
    return std::move(found_);
  }

 private:
  const Context& context_;
  const scan::Snapshot& snapshot_;
  Mutex mutex_;
  std::set<std::string> found_ GUARDED_BY(mutex_);
};

}  // namespace

Result<std::set<std::string>> FindFoldersOfDeletedKeys(const Context& context,
                                                       const scan::Snapshot& snapshot) {
  const hudi::TableConfig& config = snapshot.config;
  EmptiedPartitionFinder finder(context, snapshot);
  // The folder of a day or an hour tells no key.
  const std::vector<std::string> terms = config.PartitionTerms();
  if (std::ranges::find_first_of(terms, config.key) != terms.end())
    ARROW_RETURN_NOT_OK(WalkTree(*context.storage, *context.fetcher, finder));
  return finder.Finish();
}

}  // namespace weir::services
