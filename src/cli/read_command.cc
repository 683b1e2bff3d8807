#include <arrow/io/interfaces.h>
#include <arrow/record_batch.h>
#include <arrow/util/io_util.h>
#include <arrow/util/key_value_metadata.h>
#include <fcntl.h>
#include <unistd.h>

#include <filesystem>
#include <iostream>

#include "cli/commands.h"
#include "cli/json_report.h"
#include "cli/row_output.h"
#include "cli/terminal.h"
#include "front_end.h"

namespace weir::cli {
namespace {

namespace fs = std::filesystem;

// Arrow's file stream needs to seek, which a pipe cannot.
class DescriptorStream : public arrow::io::OutputStream {
 public:
  DescriptorStream(int descriptor, std::string name) : file_(descriptor), name_(std::move(name)) {}

  Status Write(const void* data, int64_t size) override {
    position_ += size;
    if (arrow::internal::FileWrite(file_.fd(), static_cast<const uint8_t*>(data), size).ok()) {
      return Status::OK();
    }
    return Status::IOError("cannot write ", name_, ": ", std::generic_category().message(errno));
  }

  Status Close() override { return file_.Close(); }
  bool closed() const override { return file_.closed(); }
  Result<int64_t> Tell() const override { return position_; }

 private:
  arrow::internal::FileDescriptor file_;
  std::string name_;
  int64_t position_ = 0;
};

OutputFormat ChooseFormat(const Invocation& call) {
  if (call.format != OutputFormat::kAuto) return call.format;
  const std::string extension = ToLower(fs::path(call.output_path).extension().string());
  if (extension == ".parquet") return OutputFormat::kParquet;
  if (extension == ".arrow" || extension == ".arrows") return OutputFormat::kArrow;
  if (extension == ".jsonl" || extension == ".ndjson" || extension == ".json") {
    return OutputFormat::kJsonLines;
  }
  return call.output_path.empty() && isatty(STDOUT_FILENO) != 0 ? OutputFormat::kTable
                                                                : OutputFormat::kCsv;
}

Result<int64_t> WriteToStandardOutput(arrow::RecordBatchReader& rows, OutputFormat format) {
  if ((format == OutputFormat::kParquet || format == OutputFormat::kArrow) &&
      isatty(STDOUT_FILENO) != 0) {
    return InvalidInput("this format is not for a terminal; use -o FILE or a pipe");
  }
  // A larger pipe means far fewer switches between us and the consumer. It need not be a pipe.
  fcntl(STDOUT_FILENO, F_SETPIPE_SZ, 1 << 20);
  return WriteRows(rows, format,
                   std::make_shared<DescriptorStream>(dup(STDOUT_FILENO), "standard output"));
}

// The file gets its name only once it is whole, so that a failed export cannot pass for the table.
Result<int64_t> WriteToFile(arrow::RecordBatchReader& rows, OutputFormat format,
                            const std::string& path) {
  std::error_code error;
  const fs::file_status target = fs::symlink_status(path, error);
  const bool in_place = fs::exists(target) && !fs::is_regular_file(target);
  const std::string staged = in_place ? path : Concat(path, ".", getpid(), ".partial");
  const int descriptor = open(staged.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
  if (descriptor < 0) {
    return InvalidInput("cannot write ", path, ": ", std::generic_category().message(errno));
  }
  const auto out = std::make_shared<DescriptorStream>(descriptor, path);
  const Result<int64_t> count = WriteRows(rows, format, out);
  Status status = count.status() & out->Close();
  if (!in_place) {
    if (status.ok() && rename(staged.c_str(), path.c_str()) != 0) {
      status = Status::IOError("cannot write ", path, ": ", std::generic_category().message(errno));
    }
    if (!status.ok()) unlink(staged.c_str());
  }
  return status.ok() ? count : status;
}

Status Export(const std::shared_ptr<arrow::RecordBatchReader>& rows, const Invocation& call) {
  const bool to_file = !call.output_path.empty() && call.output_path != "-";
  ARROW_ASSIGN_OR_RAISE(const int64_t count,
                        to_file ? WriteToFile(*rows, ChooseFormat(call), call.output_path)
                                : WriteToStandardOutput(*rows, ChooseFormat(call)));
  const auto& notes = rows->schema()->metadata();
  const std::string next_since = notes != nullptr ? notes->Get(kNextSinceKey).ValueOr("") : "";
  if (call.json) {
    PrintJson({{"rows", count},
               {"next_since", OrNull(next_since)},
               {"peak_memory_bytes", PeakResidentBytes()}},
              to_file ? std::cout : std::cerr);
  } else if (!call.quiet && !call.read.since.empty() && !next_since.empty()) {
    PrintMessage(Counted(count, "row") + "; go on with --since " + next_since);
  }
  return Status::OK();
}

}  // namespace

Status RunRead(const Table& table, const Invocation& call) {
  ARROW_ASSIGN_OR_RAISE(const auto rows, call.command == Command::kChanges
                                             ? table.Changes(call.read)
                                             : table.Read(call.read));
  return Export(rows, call);
}

Status RunSql(const Invocation& call) {
  std::map<std::string, Table> tables;
  for (const auto& [name, path] : call.tables) {
    ARROW_ASSIGN_OR_RAISE(Table table, At("table " + name, Table::Open(path, call.options)));
    tables.emplace(name, std::move(table));
  }
  ARROW_ASSIGN_OR_RAISE(const auto rows, RunQuery(call.sql, tables));
  return Export(rows, call);
}

}  // namespace weir::cli
