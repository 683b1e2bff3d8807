#pragma once

#include <arrow/util/io_util.h>

#include <filesystem>
#include <memory>
#include <string>

#include "base/errors.h"

namespace weir {

// A file that is written for the user, such as an export. It gets its name only once it is whole,
// so a failure leaves what was there. It is then open to nobody who could not read the file that it
// replaces, and a link to that leads to it. A pipe, a device or /dev/stdout is written in place.
class OutputFile {
 public:
  // `name` is a path or a `file:` URI.
  static Result<std::unique_ptr<OutputFile>> Create(const std::string& name);
  ~OutputFile();
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;

  int descriptor() const { return file_.fd(); }
  // Whether there is something to remove if it is not finished.
  bool is_staged() const { return !staged_.empty(); }

  Status Finish();

 private:
  explicit OutputFile(std::string name) : name_(std::move(name)) {}

  Status Failure() const;

  std::string name_;
  std::filesystem::path target_;
  std::filesystem::path staged_;
  bool replaces_ = false;
  arrow::internal::FileDescriptor file_;
};

}  // namespace weir
