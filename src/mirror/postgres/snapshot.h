#pragma once

#include "mirror/postgres/catalog.h"
#include "mirror/postgres/lsn.h"

namespace weir::mirror {

// The database at exactly one position of its log, which only a new slot can tell. For one thread.
class DatabaseSnapshot {
 public:
  // It waits for the transactions that are open. `slot` names a temporary one, which is dropped at
  // once unless it `keeps_slot`.
  static Result<DatabaseSnapshot> Take(Database& database, const std::string& slot,
                                       std::string publication, bool keeps_slot = false);

  Lsn position() const { return position_; }
  // No transaction with a lower id was still open.
  const std::string& oldest_transaction() const { return oldest_transaction_; }
  Connection& reader() { return reader_; }
  // The session that has the slot, from which the changes after the snapshot can be streamed.
  Result<Connection> TakeSlotSession(Database& database);

  // As the snapshot has it. Nothing if it has no such table.
  Result<std::optional<SourceTable>> Describe(Oid table);

  // Keeps the table's definition from changing, until Unlock. It gives false if the table has been
  // dropped, truncated or altered since the snapshot, which cannot see past those.
  Result<bool> Lock(const SourceTable& table);
  Status Unlock();

 private:
  DatabaseSnapshot(Connection outside, Connection reader)
      : outside_(std::move(outside)), reader_(std::move(reader)) {}

  Connection outside_;  // It is in no transaction, and so sees the present.
  Connection reader_;
  std::string publication_;
  Lsn position_ = 0;
  std::string oldest_transaction_;
};

}  // namespace weir::mirror
