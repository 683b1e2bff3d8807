#include "mirror/table_copy.h"

#include "mirror/rows/producers.h"

// A part is a range of pages, since that is read in the order of the disk and needs no index. A row
// stays on its page until it is changed. So a later snapshot can go on where an earlier one
// stopped, with the rows that are older than the first. The younger rows come last, from all pages,
// and in one commit with the log's changes since the first snapshot, which take away the rows that
// are gone.
namespace weir::mirror {
namespace {

Result<Upset> WriteAmidChanges(TableCopy& copy, CopyAmidChanges copied, Lsn from) {
  copied.position = copy.snapshot.position();
  ARROW_ASSIGN_OR_RAISE(auto changes, copy.await_changes(copied.position));
  copy.next.position = changes.second;
  copy.next.progress.reset();
  return copy.target.WriteChanges(copy.layout, copy.next, std::move(changes.first), from,
                                  std::move(copied));
}

}  // namespace

Result<Upset> TableCopy::Whole() {
  const std::vector<Leaf>& leaves = layout.source.leaves;
  const bool was_complete = target.mark() && !target.mark()->progress;
  next.position = snapshot.position();
  TableMark::Progress progress{snapshot.oldest_transaction()};
  for (bool is_first = true;; is_first = false) {
    ARROW_ASSIGN_OR_RAISE(std::vector<RowProducer> part,
                          CopiedRows(snapshot, leaves, "true",
                                     was_complete ? INT64_MAX : part_bytes, progress.place));
    const bool is_last = progress.place.leaf == leaves.size();
    next.progress = is_last ? std::nullopt : std::optional(progress);
    ARROW_ASSIGN_OR_RAISE(Upset upset, target.WriteCopy(layout, next, is_first, std::move(part)));
    if (!upset.reason.empty() || is_last) return upset;
  }
}

Result<Upset> TableCopy::Resume() {
  const std::vector<Leaf>& leaves = layout.source.leaves;
  const TableMark first = target.mark().value_or(TableMark());
  TableMark::Progress progress = first.progress.value_or(TableMark::Progress());
  const std::string is_young = Concat("age(xmin) <= age('", progress.oldest_transaction, "'::xid)");
  next.position = first.position;
  while (progress.place.leaf < leaves.size()) {
    ARROW_ASSIGN_OR_RAISE(
        std::vector<RowProducer> part,
        CopiedRows(snapshot, leaves, "NOT " + is_young, part_bytes, progress.place));
    next.progress = progress;
    ARROW_ASSIGN_OR_RAISE(Upset upset,
                          target.WriteCopy(layout, next, /*replaces_all=*/false, std::move(part)));
    if (!upset.reason.empty()) return upset;
  }
  ARROW_ASSIGN_OR_RAISE(std::vector<RowProducer> young, CopiedRows(snapshot, leaves, is_young));
  return WriteAmidChanges(*this, {.rows = std::move(young)}, first.position);
}

Result<Upset> TableCopy::AddLeaves(const std::vector<Leaf>& leaves, Lsn from) {
  ARROW_ASSIGN_OR_RAISE(std::vector<RowProducer> rows, CopiedRows(snapshot, leaves));
  return WriteAmidChanges(*this, {.rows = std::move(rows), .new_leaves = leaves}, from);
}

}  // namespace weir::mirror
