#include "mirror/table_copy.h"

#include "mirror/rows/producers.h"

// A part is a range of pages, since that is read in the order of the disk and needs no index. A row
// stays on its page until it is changed. So a later snapshot can go on where an earlier one
// stopped, with the rows that are older than the first. The younger rows come last, from all pages,
// and in one commit with the log's changes since the first snapshot, which take away the rows that
// are gone.
namespace weir::mirror {
namespace {

struct LeafSize {
  int64_t pages;
  int64_t page_bytes;  // With the large values that its rows have elsewhere.
};

Result<LeafSize> MeasureLeaf(Connection& connection, const Leaf& leaf) {
  ARROW_ASSIGN_OR_RAISE(
      const Row row, connection.QueryRow(Concat(
                         "SELECT pg_relation_size(", leaf.oid,
                         ") / current_setting('block_size')::int, pg_table_size(", leaf.oid, ")")));
  const int64_t pages = std::max<int64_t>(ParseNumber<int64_t>(row[0]).value_or(0), 1);
  return LeafSize{pages, std::max<int64_t>(ParseNumber<int64_t>(row[1]).value_or(0) / pages, 1)};
}

std::string IsYoung(const TableMark::Progress& progress) {
  return Concat("age(xmin) <= age('", progress.oldest_transaction, "'::xid)");
}

// Gives the rows of the next part that meet `condition`, and moves `progress` past it.
Result<std::vector<RowProducer>> NextPart(const TableCopy& copy, int64_t bytes,
                                          const std::string& condition,
                                          TableMark::Progress& progress) {
  const std::vector<Leaf>& leaves = copy.layout.source.leaves;
  std::vector<RowProducer> part;
  while (bytes > 0 && progress.leaf < leaves.size()) {
    const Leaf& leaf = leaves[progress.leaf];
    ARROW_ASSIGN_OR_RAISE(const LeafSize size, MeasureLeaf(copy.snapshot.reader(), leaf));
    const int64_t left = size.pages - progress.page;
    const int64_t pages = std::min((bytes / size.page_bytes) + 1, left);
    std::string where = condition;
    if (progress.page > 0) where += Concat(" AND ctid >= '(", progress.page, ",0)'");
    progress.page += pages;
    if (pages < left) {
      where += Concat(" AND ctid < '(", progress.page, ",0)'");
    } else {
      progress = {progress.oldest_transaction, progress.leaf + 1};
    }
    bytes -= pages * size.page_bytes;
    part.push_back(CopiedRows(copy.snapshot.reader(), leaf, std::move(where)));
  }
  return part;
}

// The application's ALTER TABLE, and all that waits behind that, gets its turn between two parts.
Result<Upset> Relock(const TableCopy& copy) {
  ARROW_RETURN_NOT_OK(copy.snapshot.Unlock());
  ARROW_ASSIGN_OR_RAISE(const auto table,
                        copy.snapshot.Lock(copy.layout.source.oid, copy.publication));
  return table ? Upset() : Upset{"it was altered during its copy"};
}

Result<Upset> LayChangesOver(TableCopy& copy, const std::vector<Leaf>& leaves,
                             const std::string& condition, Lsn from) {
  std::vector<RowProducer> rows;
  rows.reserve(leaves.size());
  for (const Leaf& leaf : leaves)
    rows.push_back(CopiedRows(copy.snapshot.reader(), leaf, condition));
  ARROW_ASSIGN_OR_RAISE(auto changes, copy.await_changes(copy.snapshot.position()));
  copy.next.position = changes.second;
  copy.next.progress.reset();
  return copy.target.WriteChanges(copy.layout, copy.next, std::move(changes.first), from,
                                  std::move(rows), copy.snapshot.position());
}

}  // namespace

Result<Upset> TableCopy::Whole() {
  const bool was_complete = target.mark() && !target.mark()->progress;
  next.position = snapshot.position();
  TableMark::Progress progress{snapshot.oldest_transaction()};
  for (bool is_first = true;; is_first = false) {
    ARROW_ASSIGN_OR_RAISE(
        std::vector<RowProducer> part,
        NextPart(*this, was_complete ? INT64_MAX / 2 : part_bytes, "true", progress));
    const bool is_last = progress.leaf == layout.source.leaves.size();
    next.progress = is_last ? std::nullopt : std::optional(progress);
    ARROW_ASSIGN_OR_RAISE(Upset upset, target.WriteCopy(layout, next, is_first, std::move(part)));
    if (upset.reason.empty() && !is_last) ARROW_RETURN_NOT_OK(Relock(*this).Value(&upset));
    if (!upset.reason.empty() || is_last) return upset;
  }
}

Result<Upset> TableCopy::Resume() {
  const TableMark first = target.mark().value_or(TableMark());
  TableMark::Progress progress = first.progress.value_or(TableMark::Progress());
  next.position = first.position;
  while (progress.leaf < layout.source.leaves.size()) {
    ARROW_ASSIGN_OR_RAISE(std::vector<RowProducer> part,
                          NextPart(*this, part_bytes, "NOT " + IsYoung(progress), progress));
    next.progress = progress;
    ARROW_ASSIGN_OR_RAISE(Upset upset,
                          target.WriteCopy(layout, next, /*replaces_all=*/false, std::move(part)));
    if (upset.reason.empty()) ARROW_RETURN_NOT_OK(Relock(*this).Value(&upset));
    if (!upset.reason.empty()) return upset;
  }
  return LayChangesOver(*this, layout.source.leaves, IsYoung(progress), first.position);
}

Result<Upset> TableCopy::AddLeaves(const std::vector<Leaf>& leaves, Lsn from) {
  return LayChangesOver(*this, leaves, "true", from);
}

}  // namespace weir::mirror
