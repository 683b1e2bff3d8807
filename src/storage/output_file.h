#pragma once

#include <arrow/io/type_fwd.h>
#include <arrow/type_fwd.h>

#include <filesystem>
#include <functional>
#include <memory>
#include <string>

#include "base/arrow_internal.h"
#include "base/errors.h"

namespace weir::inline storage {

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
  FileDescriptor file_;
};

using FileMaker = std::function<Result<std::shared_ptr<arrow::io::OutputStream>>()>;

// Passes small writes on together, to a file that is made only once there is something to pass.
// Unlike Arrow's buffered stream, it does not close the file when it is destroyed, which would
// publish half of it.
std::shared_ptr<arrow::io::OutputStream> GatherSmallWrites(FileMaker make, arrow::MemoryPool* pool);

}  // namespace weir::inline storage
