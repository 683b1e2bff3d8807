#include "weir/input.h"

#include <arrow/record_batch.h>

#include "input/declared_source.h"
#include "input/input_paths.h"

namespace weir {
namespace {

class ReaderSource : public input::RowSource {
 public:
  explicit ReaderSource(std::shared_ptr<arrow::RecordBatchReader> reader)
      : reader_(std::move(reader)) {}

  Result<std::optional<input::InputSplit>> NextSplit() override {
    if (reader_ == nullptr) return std::nullopt;
    return input::InputSplit{
        .name = "input", .batches = std::exchange(reader_, nullptr), .has_foreign_batches = true};
  }

 private:
  Status Prepare(const Context& /*context*/, const input::InputExpectation& expectation) override {
    if (reader_ == nullptr) return InvalidInput("the input's reader is null");
    if (const auto columns = expectation.is_for_sql() ? reader_->schema() : nullptr)
      expectation.note_declared(*columns);
    return Status::OK();
  }

  std::shared_ptr<arrow::RecordBatchReader> reader_;
};

}  // namespace

Input Input::FromReader(std::shared_ptr<arrow::RecordBatchReader> reader, std::string schema) {
  return Input(input::WithDeclaredTypes(std::make_shared<ReaderSource>(std::move(reader)),
                                        std::move(schema)));
}

Input Input::FromFiles(std::vector<std::string> paths, InputOptions options) {
  auto find = [paths = std::move(paths)](const Context& context,
                                         const input::InputExpectation& expected) {
    std::vector<std::string> places = paths;
    for (std::string& place : places) place = OrThrow(Location::Parse(place)).path();
    return input::InputPaths(context, expected.storage_options).Expand(places);
  };
  return Input(input::MakeFileSource(std::move(find), std::move(options)));
}

}  // namespace weir
