#pragma once

#include <arrow/io/type_fwd.h>
#include <arrow/type_fwd.h>

#include <string>
#include <vector>

#include "base/arrow_internal.h"
#include "base/errors.h"
#include "input/message.h"
#include "memory/workspace.h"
#include "weir/input.h"

namespace weir::input {

// One input: a file, an object or a pipe, compressed or not. A file is open only while it is read.
class InputFile {
 public:
  using Opener = std::function<Result<std::shared_ptr<arrow::io::RandomAccessFile>>()>;

  // Only the first `size` bytes count, even if it grows.
  InputFile(std::string name, int64_t size, Opener open)
      : name_(std::move(name)), size_(size), open_(std::move(open)) {}
  // `path` is "-" for standard input.
  static std::shared_ptr<InputFile> OfPipe(const std::string& path);

  const std::string& name() const { return name_; }
  std::string extension() const;
  // The stored size, before any unpacking. -1 for a pipe that has not been copied.
  int64_t size() const { return size_; }
  // How many stored bytes its latest stream has read. Thread-safe.
  int64_t bytes_read() const { return *bytes_read_; }

  // If this is a later part of a pipe: how many lines it lacks before its rows.
  int64_t lines_left_out = 0;
  // If it stands for messages of a topic, which an Unwrapper turns into rows: gives them anew.
  std::function<MessageBlocks()> open_messages;

  // Call it before all that follows. The workspace must outlive their use.
  Status Identify(InputFormat given, Workspace& work);

  InputFormat format() const { return format_; }
  bool is_text() const {
    return format_ == InputFormat::kCsv || format_ == InputFormat::kJsonLines;
  }
  Result<bool> StartsWith(std::string_view bytes);

  // Copies a pipe to a nameless file in the spill folder, so that it can be read more than once.
  Status MakeRereadable();
  // These give the content unpacked, from its start.
  Result<std::shared_ptr<arrow::io::InputStream>> Stream();
  Result<std::shared_ptr<arrow::io::RandomAccessFile>> Seekable();

 private:
  Result<std::string> StoredHead();
  Result<std::string> Head();
  Result<std::shared_ptr<arrow::io::InputStream>> StoredStream();

  std::string name_;
  int64_t size_;
  Opener open_;
  std::string pipe_path_;
  std::shared_ptr<arrow::io::BufferedInputStream> pipe_;
  std::shared_ptr<std::atomic<int64_t>> bytes_read_ = std::make_shared<std::atomic<int64_t>>();
  InputFormat format_ = InputFormat::kDetect;
  Workspace* work_ = nullptr;
};

using InputFiles = std::vector<std::shared_ptr<InputFile>>;

// In lower case, and without the extension of a compression.
std::string ExtensionOf(std::string_view name);

// Judges by a file's first bytes. What has no sign of another format is CSV.
InputFormat FormatOfContent(std::string_view head);
bool IsCompressed(std::string_view head);

// Standard input for "-".
Result<FileDescriptor> OpenPipe(const std::string& path, int flags = 0);
std::string NameOfPipe(const std::string& path);

}  // namespace weir::input
