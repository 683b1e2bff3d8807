#pragma once

#include <arrow/type_fwd.h>

#include <memory>
#include <string>
#include <vector>

namespace weir {

class RowSource;

enum class InputFormat { kDetect, kParquet, kArrow, kCsv, kJsonLines };

// The rows for one write. They are streamed, so an Input serves only once. Where two rows tie,
// the later one wins.
class Input {
 public:
  static Input FromReader(std::shared_ptr<arrow::RecordBatchReader> reader);

  // Each path is a file, a folder, a glob or "-" for standard input. The files of a folder or glob
  // are taken in name order. kDetect goes by a file's first bytes and its extension.
  static Input FromFiles(std::vector<std::string> paths, InputFormat format = InputFormat::kDetect);

 private:
  friend class Table;
  friend struct TableFactory;
  explicit Input(std::shared_ptr<RowSource> source) : source_(std::move(source)) {}

  std::shared_ptr<RowSource> source_;
};

}  // namespace weir
