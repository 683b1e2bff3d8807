#include <arrow/io/interfaces.h>
#include <arrow/record_batch.h>
#include <arrow/util/key_value_metadata.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <filesystem>
#include <iostream>

#include "base/arrow_internal.h"
#include "base/interrupt.h"
#include "base/text.h"
#include "cli/output/progress.h"
#include "cli/output/reports.h"
#include "cli/output/row_output.h"
#include "cli/output/terminal.h"
#include "memory/budget.h"
#include "storage/output_file.h"

namespace weir::cli {
namespace {

namespace fs = std::filesystem;

// Arrow's file stream needs to seek, which a pipe cannot.
class DescriptorStream : public arrow::io::OutputStream {
 public:
  DescriptorStream(int descriptor, std::string name) : file_(descriptor), name_(std::move(name)) {}

  bool is_terminal() const { return isatty(file_.fd()) != 0; }

  // Parquet's writer passes on only the words of a failure.
  const Status& failure() const { return failure_; }

  Status Write(const void* data, int64_t size) override {
    position_ += size;
    const std::string_view bytes(static_cast<const char*>(data), size);
    if (failure_.ok()) failure_ = WriteText(file_.fd(), name_, bytes);
    return failure_;
  }

  Status Close() override { return file_.Close(); }
  bool closed() const override { return file_.closed(); }
  Result<int64_t> Tell() const override { return position_; }

 private:
  FileDescriptor file_;
  std::string name_;
  int64_t position_ = 0;
  Status failure_;
};

// Counts rows on their way out, and stops at Ctrl-C. Rows that are shown take the place of
// progress.
class WatchedRows : public arrow::RecordBatchReader {
 public:
  WatchedRows(arrow::RecordBatchReader& rows, Progress& progress, bool are_shown)
      : rows_(rows), progress_(progress), are_shown_(are_shown) {}

  std::shared_ptr<arrow::Schema> schema() const override { return rows_.schema(); }

  Status ReadNext(std::shared_ptr<arrow::RecordBatch>* batch) override {
    ARROW_RETURN_NOT_OK(CheckNotStopped());
    ARROW_RETURN_NOT_OK(rows_.ReadNext(batch));
    if (are_shown_) progress_.End();
    if (*batch != nullptr) progress_.CountRows(count_ += (*batch)->num_rows());
    return Status::OK();
  }

 private:
  arrow::RecordBatchReader& rows_;
  Progress& progress_;
  bool are_shown_;
  int64_t count_ = 0;
};

bool NamesFile(const Invocation& call) {
  return !call.output_path.empty() && call.output_path != "-";
}

OutputFormat ChooseFormat(const Invocation& call, bool is_for_terminal) {
  if (call.format != OutputFormat::kAuto) return call.format;
  const std::string extension = ToLower(fs::path(call.output_path).extension().string());
  if (extension == ".parquet") return OutputFormat::kParquet;
  if (extension == ".arrow" || extension == ".arrows") return OutputFormat::kArrow;
  if (extension == ".jsonl" || extension == ".ndjson" || extension == ".json") {
    return OutputFormat::kJsonLines;
  }
  return is_for_terminal ? OutputFormat::kTable : OutputFormat::kCsv;
}

Result<int64_t> WriteTo(const std::shared_ptr<DescriptorStream>& out,
                        arrow::RecordBatchReader& rows, const Invocation& call,
                        Progress& progress) {
  const bool is_terminal = out->is_terminal();
  const OutputFormat format = ChooseFormat(call, is_terminal);
  if (is_terminal && (format == OutputFormat::kParquet || format == OutputFormat::kArrow))
    return InvalidInput("this format is not for a terminal; use -o FILE or a pipe");
  WatchedRows watched(rows, progress, is_terminal);
  const Result<int64_t> count =
      Guarded([&] { return WriteRows(watched, format, is_terminal, out); });
  ARROW_RETURN_NOT_OK(out->failure());
  return count;
}

Result<int64_t> WriteToStandardOutput(arrow::RecordBatchReader& rows, const Invocation& call,
                                      Progress& progress) {
  // A larger pipe means far fewer switches between us and the consumer. It need not be a pipe.
  fcntl(STDOUT_FILENO, F_SETPIPE_SZ, 1 << 20);
  return WriteTo(std::make_shared<DescriptorStream>(dup(STDOUT_FILENO), "standard output"), rows,
                 call, progress);
}

Result<int64_t> WriteToFile(arrow::RecordBatchReader& rows, const Invocation& call,
                            Progress& progress) {
  ARROW_ASSIGN_OR_RAISE(const auto file, OutputFile::Create(call.output_path));
  if (file->is_staged()) PrepareForStop();
  const auto out = std::make_shared<DescriptorStream>(dup(file->descriptor()), call.output_path);
  const Result<int64_t> count = WriteTo(out, rows, call, progress);
  ARROW_RETURN_NOT_OK(count.status() & out->Close());
  ARROW_RETURN_NOT_OK(file->Finish());
  return count;
}

}  // namespace

bool HidesProgress(const Invocation& call) {
  struct stat output{};
  return call.quiet ||
         (!NamesFile(call) && fstat(STDOUT_FILENO, &output) == 0 && S_ISFIFO(output.st_mode));
}

Status Export(const std::shared_ptr<arrow::RecordBatchReader>& rows, const Invocation& call,
              Progress& progress) {
  const bool to_file = NamesFile(call);
  ARROW_ASSIGN_OR_RAISE(const int64_t count, to_file
                                                 ? WriteToFile(*rows, call, progress)
                                                 : WriteToStandardOutput(*rows, call, progress));
  progress.End();
  const auto& notes = rows->schema()->metadata();
  const std::string next_since = notes != nullptr ? notes->Get(kNextSinceKey).ValueOr("") : "";
  if (call.json) {
    const Json report = {{"rows", count},
                         {"next_since", api::OrNull(next_since)},
                         {"peak_memory_bytes", PeakResidentBytes()},
                         {"profile", api::ToJson(ProfileOf(*rows))}};
    if (to_file) {
      PrintReport(api::JsonLine(report));
    } else {
      PrintJson(report, std::cerr);
    }
  } else if (!call.quiet && !call.read.since.empty() && !next_since.empty()) {
    PrintMessage(Counted(count, "row") + "; go on with --since " + next_since);
  }
  PrintProfile(call, ProfileOf(*rows));
  return Status::OK();
}

}  // namespace weir::cli
