#include "weir/input.h"

#include <arrow/record_batch.h>

#include "base/local_path.h"
#include "ingest/file_source.h"
#include "ingest/input_paths.h"
#include "storage/s3_storage.h"

namespace weir {
namespace {

class ReaderSource : public RowSource {
 public:
  explicit ReaderSource(std::shared_ptr<arrow::RecordBatchReader> reader)
      : reader_(std::move(reader)) {}

  Result<std::optional<InputSplit>> NextSplit() override {
    if (reader_ == nullptr) return std::nullopt;
    return InputSplit{
        .name = "input", .batches = std::exchange(reader_, nullptr), .has_foreign_batches = true};
  }

 private:
  Status Prepare(const Context& /*context*/, const InputExpectation& /*expectation*/) override {
    return reader_ != nullptr ? Status::OK() : InvalidInput("the input's reader is null");
  }

  std::shared_ptr<arrow::RecordBatchReader> reader_;
};

}  // namespace

Input Input::FromReader(std::shared_ptr<arrow::RecordBatchReader> reader) {
  return Input(std::make_shared<ReaderSource>(std::move(reader)));
}

Input Input::FromFiles(std::vector<std::string> paths, InputOptions options) {
  auto find = [paths = std::move(paths)](const Context& context, const InputExpectation& expected) {
    std::vector<std::string> places = paths;
    for (std::string& place : places) {
      if (!IsS3Uri(place)) place = OrThrow(LocalPath(place));
    }
    return InputPaths(context, expected.storage_options).Expand(places);
  };
  return Input(MakeFileSource(std::move(find), std::move(options)));
}

}  // namespace weir
