#pragma once

#include "python/arguments.h"

namespace weir::python {

// The rows of a dict that has `pieces` or `files`. Make and destroy it with the GIL, and only once
// the engine has read what it needs.
class GivenRows {
 public:
  GivenRows(const nb::dict& given, const InputOptions& options, Caller& caller);

  // Empty if the dict has neither.
  const std::optional<Input>& input() const { return input_; }

 private:
  std::shared_ptr<arrow::RecordBatchReader> pieces_;  // No thread of the engine owns it.
  std::optional<Input> input_;
};

// What SQL may name. Each value of the dict is rows, or a table's place. If a place has
// `may_be_files`, it stands for input files where there is no table. Make and destroy it with the
// GIL.
class GivenSources {
 public:
  GivenSources(const std::map<std::string, nb::dict>& given, const InputOptions& options,
               Caller& caller);

  // It needs no GIL.
  Result<api::SqlSources> Open() const;

 private:
  InputOptions options_;
  std::map<std::string, GivenRows> rows_;
  std::map<std::string, std::pair<Place, bool>> places_;
};

}  // namespace weir::python
