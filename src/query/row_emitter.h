#pragma once

#include "columns/row_codec.h"
#include "query/circuit.h"

namespace weir::query {

// Turns encoded rows into chunks of a bounded size.
class RowEmitter {
 public:
  // `pause` is called before each chunk goes to `sink`, which must outlive this.
  RowEmitter(const sql::QueryPlan& query, std::vector<sql::ColumnId> layout, const Workspace& work,
             const Sink& sink, std::function<void()> pause);

  // The row is the two parts, run together.
  void Add(std::string_view first, std::string_view second, int64_t weight);
  void Flush();

 private:
  std::vector<sql::ColumnId> layout_;
  arrow::DataTypeVector types_;
  const Workspace& work_;
  const Sink& sink_;
  std::function<void()> pause_;
  int64_t bytes_beside_row_;

  std::optional<RowDecoder> rows_;
  ByteBuffer weights_;
  int64_t bytes_ = 0;
  std::string row_;
};

}  // namespace weir::query
