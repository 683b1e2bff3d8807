#include <arrow/array/array_base.h>
#include <arrow/record_batch.h>
#include <arrow/scalar.h>

#include <nlohmann/json.hpp>

#include "write/intake/batch_feed.h"

namespace weir::write {
namespace {

input::BadRow Located(const InputBatch& batch, int64_t row) {
  if (batch.origins == nullptr) return {batch.file, "row", batch.first_row + row + 1};
  const input::RowOrigins::Origin origin = batch.origins->OriginOf(batch.first_row + row);
  return {.file = batch.file, .unit = "line", .number = origin.line, .text = origin.text};
}

// As a JSON object of Arrow's text for each value.
Result<std::string> TextOfRow(const arrow::RecordBatch& rows, int64_t row) {
  nlohmann::ordered_json object;
  for (int i = 0; i < rows.num_columns(); ++i) {
    ARROW_ASSIGN_OR_RAISE(const auto value, rows.column(i)->GetScalar(row));
    nlohmann::ordered_json& member = object[rows.column_name(i)];
    if (value->is_valid) member = value->ToString();
  }
  return object.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

Status SetAside(const InputBatch& batch, int64_t row, const Status& why, input::BadRows& bad_rows) {
  input::BadRow bad = Located(batch, row);
  bad.reason = why.message();
  if (batch.origins != nullptr) return bad_rows.Add(bad);
  ARROW_ASSIGN_OR_RAISE(const std::string text, TextOfRow(*batch.rows, row));
  bad.text = text;
  return bad_rows.Add(bad);
}

}  // namespace

std::string PlaceOfRow(const InputBatch& batch, int64_t row) { return Located(batch, row).place(); }

Result<InputBatch> WithoutBadRows(const Context& context, const InputBatch& batch,
                                  const std::function<Status(const InputBatch&)>& check,
                                  input::BadRows& bad_rows) {
  // A check names one bad row, and not always the first. So the rows are checked in stretches,
  // which shrink where there are many, and what comes before a bad row is checked again.
  arrow::RecordBatchVector good;
  InputBatch part = batch;
  for (int64_t begin = 0, stretch = 1024; begin < batch.rows->num_rows();) {
    part.rows = batch.rows->Slice(begin, stretch);
    const Status status = Guarded([&] { return check(part); });
    const std::optional<int64_t> row = FailedRow(status);
    if (!row) {
      ARROW_RETURN_NOT_OK(status);
      good.push_back(part.rows);
      begin += part.rows->num_rows();
      stretch = 2 * part.rows->num_rows();
    } else if (*row == 0) {
      ARROW_RETURN_NOT_OK(SetAside(batch, begin++, status, bad_rows));
      stretch = std::min<int64_t>(stretch, 16);
    } else {
      stretch = *row;
    }
  }
  part.rows = batch.rows->Slice(0, 0);
  if (!good.empty()) {
    ARROW_ASSIGN_OR_RAISE(part.rows, arrow::ConcatenateRecordBatches(good, context.pool()));
  }
  return part;
}

}  // namespace weir::write
