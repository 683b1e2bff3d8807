// Upserts twice into a table, and reads it back.  Usage: embed_example TABLE

#include <arrow/json/from_string.h>
#include <arrow/record_batch.h>
#include <arrow/table.h>
#include <weir/table.h>

#include <iostream>

namespace {

arrow::Result<weir::Input> Trips(std::string_view json) {
  const auto row = arrow::struct_({{"id", arrow::utf8()}, {"ts", arrow::int64()}});
  ARROW_ASSIGN_OR_RAISE(const auto rows, arrow::json::ArrayFromJSONString(row, json));
  ARROW_ASSIGN_OR_RAISE(const auto batch, arrow::RecordBatch::FromStructArray(rows));
  ARROW_ASSIGN_OR_RAISE(const auto reader, arrow::RecordBatchReader::Make({batch}));
  return weir::Input::FromReader(reader);
}

arrow::Status Run(const std::string& path) {
  weir::TableOptions options;
  options.key = {"id"};
  options.ordering_by = {"ts"};
  ARROW_ASSIGN_OR_RAISE(const weir::Table table, weir::Table::Open(path, options));

  for (const char* json : {R"([["a", 1], ["b", 1]])", R"([["b", 2], ["c", 2]])"}) {
    ARROW_ASSIGN_OR_RAISE(const weir::Input input, Trips(json));
    ARROW_ASSIGN_OR_RAISE(const weir::WriteResult result, table.Upsert(input));
    std::cout << result.inserted.value_or(0) << " inserted, " << result.updated.value_or(0)
              << " updated\n";
  }

  ARROW_ASSIGN_OR_RAISE(const auto reader, table.Read());
  ARROW_ASSIGN_OR_RAISE(const auto rows, reader->ToTable());
  std::cout << rows->num_rows() << " rows\n";
  return arrow::Status::OK();
}

}  // namespace

int main(int argc, char** argv) {
  const arrow::Status status = Run(argc > 1 ? argv[1] : "trips");
  if (!status.ok()) std::cerr << status.message() << '\n';
  return status.ok() ? 0 : 1;
}
