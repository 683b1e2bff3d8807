#include "hudi/key_cursor.h"
#include "index/key_lookup.h"
#include "ingest/cdc/change_merger.h"
#include "scan/slice/slice_reader.h"
#include "scan/table_listing.h"

namespace weir::ingest {
namespace {

Result<std::vector<scan::FileSlice>> SlicesWithKeys(const Context& context,
                                                    const scan::Snapshot& table,
                                                    const spine::Spine& wanted) {
  const WorkSizes& sizes = context.sizes();
  ARROW_ASSIGN_OR_RAISE(const std::vector<scan::FileSlice> all, scan::ListTable(context, table));
  ARROW_ASSIGN_OR_RAISE(
      const Lease lease,
      context.work->Admit(context.executor->threads(), index::LookupBytes(sizes, wanted, 0)));
  index::KeyLookup lookup(context, table, all, index::LookupChunks(sizes, wanted, 0),
                          lease.tasks());
  std::set<uint32_t> numbers;
  ARROW_RETURN_NOT_OK(ForEachChunk(*wanted.Scan(0, sizes.lookup), [&](const Chunk& keys) {
    ARROW_ASSIGN_OR_RAISE(const index::KeyStates found, lookup.Find(keys));
    for (const index::KeyState& state : found.states) {
      if (state.live) numbers.insert(state.slice);
    }
    return Status::OK();
  }));
  std::vector<scan::FileSlice> slices;
  slices.reserve(numbers.size());
  for (const uint32_t number : numbers) slices.push_back(all[number]);
  return slices;
}

}  // namespace

Result<std::set<hudi::FileGroupId>> ReadStoredRows(const Context& context,
                                                   const scan::Snapshot& table,
                                                   const spine::Spine& wanted,
                                                   const std::vector<std::string>& columns,
                                                   const std::function<Status(Chunk)>& take) {
  ARROW_ASSIGN_OR_RAISE(const std::vector<scan::FileSlice> slices,
                        SlicesWithKeys(context, table, wanted));
  ARROW_ASSIGN_OR_RAISE(const scan::Projection projection, scan::Projection::Make(table, columns));
  ARROW_ASSIGN_OR_RAISE(const Lease lease,
                        context.work->Admit(slices.size(), scan::SliceReaderBytes(context, table) +
                                                               (context.sizes().task / 2)));
  ARROW_RETURN_NOT_OK(
      context.executor->ParallelFor(slices.size(), std::max(lease.tasks(), 1), [&](size_t i) {
        hudi::KeyCursor keys(wanted.Scan(0, context.sizes().chunk));
        ARROW_ASSIGN_OR_RAISE(const auto rows,
                              scan::MergeSlice(context, table, slices[i], projection,
                                               hudi::VersionMerger::Output::kVersions));
        return ForEachChunk(*rows, [&](const Chunk& stored) {
          const Strings stored_keys(*stored[hudi::kKeyColumn]);
          Picks picks(context.pool());
          for (int64_t row = 0; row < RowCount(stored); ++row) {
            ARROW_ASSIGN_OR_RAISE(const bool is_wanted, keys.Has(stored_keys[row]));
            if (is_wanted && !hudi::IsDelete(hudi::OpsOf(stored)[row])) picks.Add(0, row);
          }
          if (picks.rows() == 0) return Status::OK();
          ARROW_ASSIGN_OR_RAISE(
              Chunk found, Gather(std::array{&stored}, picks, *context.executor, context.pool()));
          return take(std::move(found));
        });
      }));
  std::set<hudi::FileGroupId> groups;
  for (const scan::FileSlice& slice : slices) groups.insert(slice.group);
  return groups;
}

}  // namespace weir::ingest
