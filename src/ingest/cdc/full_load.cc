#include "ingest/cdc/full_load.h"

#include "columns/string_column.h"
#include "scan/slice/slice_reader.h"
#include "scan/table_listing.h"

namespace weir::ingest {

FullLoad::FullLoad(const Context& context, const scan::Snapshot& table)
    : context_(context),
      table_(table),
      rule_(table.merge_rule()),
      ledger_(context, state::OrderingTypesOf(table.config, *table.schema.data), {}) {}

Status FullLoad::Load(const state::LedgerRuns& runs) {
  runs_ = runs;
  ARROW_ASSIGN_OR_RAISE(std::optional<Chunk> version, ledger_.Read(runs)->Next());
  if (version) bound_ = next_bound_ = {std::make_shared<Chunk>(std::move(*version))};
  return Status::OK();
}

Status FullLoad::TakeBoundFromTable() {
  const auto raise = [&](const VersionRef& stored) {
    Raise(stored);
    return Status::OK();
  };
  ARROW_RETURN_NOT_OK(ForEachStored(raise, [] { return Status::OK(); }));
  bound_ = next_bound_;
  return Status::OK();
}

Result<state::LedgerRuns> FullLoad::Store(int64_t generation) const {
  if (!is_raised_) return runs_;
  ARROW_ASSIGN_OR_RAISE(
      Chunk version,
      GatherVersions(std::array{&next_bound_}, 0, rule_.first_payload_column(), context_.pool()));
  // A purge leaves this ledger, so it must not have the row's key.
  StringColumnBuilder no_key(context_.pool());
  no_key.Append("");
  version[hudi::kKeyColumn] = no_key.Finish();
  return ledger_.Add({}, {StreamOfOne(std::move(version)), 1, INT64_MAX, generation,
                          [](const Chunk&, int64_t) { return true; }});
}

bool FullLoad::Reaches(const VersionRef& bound, const VersionRef& version) const {
  return bound && !hudi::LacksOrdering(*version.chunk, version.row, rule_.ordering_columns()) &&
         rule_(*bound.chunk, bound.row, *version.chunk, version.row);
}

void FullLoad::Raise(const VersionRef& loaded) {
  if (rule_.ordering_columns() == 0 || Reaches(loaded) ||
      hudi::LacksOrdering(*loaded.chunk, loaded.row, rule_.ordering_columns()))
    return;
  next_bound_ = loaded;
  is_raised_ = true;
}

Status FullLoad::NotePassedChanges(RememberedChanges& remembered) const {
  if (!is_raised_) return Status::OK();
  std::vector<RememberedChanges::Entry> passed;
  return ForEachStored(
      [&](const VersionRef& stored) {
        if (Reaches(stored) && !MayBeStored(stored)) passed.push_back({stored});
        return Status::OK();
      },
      [&] { return remembered.Note(std::exchange(passed, {})); });
}

Status FullLoad::ForEachStored(const std::function<Status(const VersionRef&)>& visit,
                               const std::function<Status()>& end_chunk) const {
  if (rule_.ordering_columns() == 0) return Status::OK();
  ARROW_ASSIGN_OR_RAISE(const std::vector<scan::FileSlice> slices,
                        scan::ListTable(context_, table_));
  ARROW_ASSIGN_OR_RAISE(const scan::Projection projection, scan::Projection::Make(table_, {}));
  ARROW_ASSIGN_OR_RAISE(const Lease lease,
                        context_.work->Admit(1, scan::SliceReaderBytes(context_, table_) +
                                                    (context_.sizes().task / 2)));
  for (const scan::FileSlice& slice : slices) {
    ARROW_ASSIGN_OR_RAISE(const auto rows,
                          scan::MergeSlice(context_, table_, slice, projection,
                                           hudi::VersionMerger::Output::kVersions));
    ARROW_RETURN_NOT_OK(ForEachChunk(*rows, [&](const Chunk& chunk) {
      for (VersionRef stored{std::make_shared<Chunk>(chunk)}; stored.row < RowCount(chunk);
           ++stored.row) {
        if (!hudi::IsDelete(stored.op())) ARROW_RETURN_NOT_OK(visit(stored));
      }
      return end_chunk();
    }));
  }
  return Status::OK();
}

}  // namespace weir::ingest
