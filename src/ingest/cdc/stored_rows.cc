#include "ingest/cdc/change_merger.h"
#include "scan/table_listing.h"
#include "write/routing/stored_keys.h"

namespace weir::ingest {

Result<std::set<hudi::FileGroupId>> ReadStoredRows(const Context& context,
                                                   const scan::Snapshot& table,
                                                   const spine::Spine& wanted,
                                                   const std::vector<std::string>& columns,
                                                   const std::function<Status(Chunk)>& take) {
  std::vector<write::ShardSearch> everywhere(1);
  ARROW_ASSIGN_OR_RAISE(everywhere[0].slices, scan::ListTable(context, table));
  if (everywhere[0].slices.empty()) return std::set<hudi::FileGroupId>();
  ARROW_ASSIGN_OR_RAISE(write::RowsOfKeys stored,
                        write::ReadRowsOfKeys(context, table, wanted, everywhere, columns));
  ARROW_ASSIGN_OR_RAISE(const Lease lease, context.work->Admit(1));
  ARROW_RETURN_NOT_OK(ForEachChunk(*stored.rows->ScanAll(0, context.sizes().chunk), take));
  return std::move(stored.groups);
}

}  // namespace weir::ingest
