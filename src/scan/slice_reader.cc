#include "scan/slice_reader.h"

#include "format/version_merger.h"
#include "scan/base_file.h"
#include "scan/log_files.h"
#include "spine/spine.h"

namespace weir {
namespace {

class MergedSlice : public ChunkStream {
 public:
  MergedSlice(const Context& context, MergeRule rule, std::unique_ptr<ChunkStream> base,
              std::unique_ptr<ChunkStream> logs)
      : base_(std::move(base)),
        logs_(std::move(logs)),
        merger_(*base_, *logs_, rule, VersionMerger::Output::kPayload, *context.executor,
                context.pool()) {}

  Result<std::optional<Chunk>> Next() override { return merger_.Next(); }

 private:
  std::unique_ptr<ChunkStream> base_;
  std::unique_ptr<ChunkStream> logs_;
  VersionMerger merger_;
};

}  // namespace

Result<std::unique_ptr<ChunkStream>> ReadSlice(const Context& context, const Snapshot& snapshot,
                                               const FileSlice& slice,
                                               const Projection& projection) {
  const WorkSizes& sizes = context.sizes();
  // As in Hudi, the log records of a key are folded first, and only the winner meets the base row.
  Spine logs(snapshot.merge_rule(), context.work);
  ARROW_RETURN_NOT_OK(logs.InsertAll(*ReadLogs(context, snapshot, slice, projection, sizes.run)));

  std::unique_ptr<ChunkStream> base = std::make_unique<EmptyStream>();
  if (slice.base) {
    ARROW_ASSIGN_OR_RAISE(const BaseFile file, BaseFile::Open(context, slice, *slice.base));
    if (logs.CountRows(0) == 0) return file.ReadPayload(projection);
    ARROW_ASSIGN_OR_RAISE(base, file.ReadSorted(projection, sizes.chunk));
  }
  return std::make_unique<MergedSlice>(context, snapshot.merge_rule(), std::move(base),
                                       logs.Scan(0, sizes.chunk));
}

}  // namespace weir
