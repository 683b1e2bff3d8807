#include "mirror/copier.h"

#include "mirror/continuity.h"

namespace weir::mirror {

Copier::Copier(Root root, Database& database, const MirrorState& state,
               std::vector<Replica*> tables)
    : tables_(std::move(tables)) {
  for (Replica* table : tables_) table->BeginCopy();
  thread_ = std::jthread([this, root = std::move(root), &database, own_slot = state.slot] {
    outcome_ = Guarded([&] { return Run(root, database, own_slot); });
    is_done_ = true;
  });
}

Status Copier::Run(const Root& root, Database& database, const std::string& own_slot) {
  Result<DatabaseSnapshot> snapshot =
      DatabaseSnapshot::Take(database, TemporarySlotOf(root, own_slot), own_slot);
  if (snapshot.status().IsCancelled()) return snapshot.status();
  // The server may have no slot or connection to spare, which need not stop the other tables.
  if (!snapshot.ok()) {
    for (Replica* table : tables_)
      table->FailCopy(
          InvalidInput("there is no snapshot to copy it from: ", snapshot.status().message()));
    return Status::OK();
  }
  for (Replica* table : tables_) {
    ARROW_ASSIGN_OR_RAISE(const bool can_go_on, table->Copy(root, *snapshot, database.cancelled));
    ++copied_;
    if (!can_go_on) break;
  }
  return Status::OK();
}

Result<bool> Copier::Collect() {
  const bool is_done = is_done_;
  if (is_done) ARROW_RETURN_NOT_OK(outcome_);
  for (const size_t end = is_done ? tables_.size() : copied_.load(); collected_ < end; ++collected_)
    ARROW_RETURN_NOT_OK(tables_[collected_]->EndCopy());
  return is_done;
}

}  // namespace weir::mirror
