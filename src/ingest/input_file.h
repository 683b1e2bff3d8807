#pragma once

#include <arrow/io/type_fwd.h>
#include <arrow/type_fwd.h>

#include <string>
#include <vector>

#include "base/errors.h"
#include "memory/workspace.h"
#include "weir/input.h"

namespace weir {

// The files that `paths` stand for. "-" stays as it is.
Result<std::vector<std::string>> ExpandInputPaths(const std::vector<std::string>& paths);

// One input: a file, a pipe or standard input. A file is open only while it is being read.
class InputFile {
 public:
  static Result<InputFile> Open(const std::string& path, InputFormat format, Workspace& work);

  const std::string& name() const { return name_; }
  InputFormat format() const { return format_; }
  bool is_text() const {
    return format_ == InputFormat::kCsv || format_ == InputFormat::kJsonLines;
  }
  char csv_separator() const;
  bool StartsWith(std::string_view bytes) const { return head_.starts_with(bytes); }

  // From the start. A pipe can be streamed only once, unless Seekable has been called before.
  Result<std::shared_ptr<arrow::io::InputStream>> Stream();

  // A pipe is first copied to a nameless file in the spill folder.
  Result<std::shared_ptr<arrow::io::RandomAccessFile>> Seekable();

 private:
  std::string path_;
  std::string name_;
  InputFormat format_ = InputFormat::kDetect;
  std::string head_;  // The first bytes.
  Workspace* work_ = nullptr;
  std::shared_ptr<arrow::io::InputStream> pipe_;
  std::shared_ptr<arrow::io::RandomAccessFile> copy_of_pipe_;
};

}  // namespace weir
