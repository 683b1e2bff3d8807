#pragma once

#include "weir/table.h"
#include "write/operation.h"
#include "write/row_source.h"

namespace weir {

struct WriteRequest {
  Operation operation;
  WriteOptions options;
  RowSource* source = nullptr;
  std::string condition;     // Instead of a source: for a delete of the rows that meet it.
  std::string default_name;  // For a table that it creates, unless the options name it.

  bool is_partial() const { return !options.update_columns.empty(); }
  // Under which a commit holds the idempotency key. Empty if there is none.
  std::string state_name() const {
    return options.idempotency_key.empty() ? "" : "key." + options.idempotency_key;
  }
};

}  // namespace weir
