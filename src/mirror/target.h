#pragma once

#include "ingest/table_sink.h"
#include "mirror/postgres/catalog.h"
#include "mirror/postgres/change_log.h"
#include "mirror/root.h"
#include "mirror/rows/row_builder.h"

namespace weir::mirror {

// The Hudi table of one source table. For one thread at a time.
class Target {
 public:
  // What stays the same while a table is mirrored.
  struct Setup {
    std::string folder;
    ListedTable source;
    const MirrorOptions& options;
    std::function<void(const MirrorCommit&)> report;
    std::function<bool()> has_time_to_rewrite;  // For a commit of changes.
  };

  // It writes nothing. It fails if the folder has something that no mirror has made, or a table
  // with another key than `layout`.
  static Result<std::unique_ptr<Target>> Open(const Root& root, const Setup& setup,
                                              const Layout& layout);
  Target(engine::Engine table, const Setup& setup);

  // Of the latest commit, if any.
  const std::optional<TableMark>& mark() const { return mark_; }
  const std::shared_ptr<arrow::Schema>& columns() const {
    return columns_;
  }  // Null without a mark.

  // Fails if the options to publish and sync with cannot work.
  Status CheckOptions() const;
  // Publishes and syncs, which the run before may not have done, or not have been asked to.
  Status Announce() const;

  // These make one commit with the mark `next`, whose table must be the layout's; or none, if the
  // result has a reason.

  Result<Upset> WriteCopy(const Layout& layout, const TableMark& next, bool replaces_all,
                          std::vector<RowProducer> rows);
  // As LoggedChanges has them.
  Result<Upset> WriteChanges(const Layout& layout, const TableMark& next, ChangeLog log, Lsn from,
                             CopyAmidChanges copy = {});

 private:
  Result<Upset> Write(const Layout& layout, const TableMark& next,
                      ingest::OrderedRows::Effect effect, Extras extras, bool is_copy,
                      std::vector<RowProducer> rows);

  engine::Engine table_;
  Setup setup_;
  ingest::TableSink sink_;
  std::optional<TableMark> mark_;
  std::shared_ptr<arrow::Schema> columns_;
};

// Empty if no mirror has committed to the table.
Result<std::optional<TableMark>> MarkIn(const state::Checkpoint& checkpoint);

}  // namespace weir::mirror
