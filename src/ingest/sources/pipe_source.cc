#include <arrow/io/file.h>
#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include "base/arrow_internal.h"
#include "base/log.h"
#include "base/text.h"
#include "ingest/sources/source.h"
#include "input/text/csv_layout.h"
#include "input/text/json_framing.h"
#include "storage/counted_file.h"

namespace weir::ingest {
namespace {

constexpr int64_t kPipeStepBytes = 256 * kKiB;

// A nameless file in the spill folder.
class PipeSpool {
 public:
  explicit PipeSpool(const Context& context)
      : space_(context.budget->spill_space()), charge_(space_), pool_(context.pool()) {}

  int64_t size() const { return size_; }

  Status Append(std::string_view bytes) {
    if (file_ == nullptr) {
      ARROW_ASSIGN_OR_RAISE(FileDescriptor created, space_.CreateFile());
      ARROW_ASSIGN_OR_RAISE(file_, arrow::io::ReadableFile::Open(created.Detach(), pool_));
    }
    ARROW_RETURN_NOT_OK(charge_.Charge(std::ssize(bytes)));
    while (!bytes.empty()) {
      const ssize_t written = pwrite(file_->file_descriptor(), bytes.data(), bytes.size(), size_);
      if (written < 0) return space_.Failure("write", errno);
      size_ += written;
      bytes.remove_prefix(written);
    }
    return Status::OK();
  }

  Status ForEachPiece(int64_t begin, int64_t end,
                      const std::function<Status(std::string_view)>& visit) const {
    for (; begin < end; begin += kPipeStepBytes) {
      ARROW_ASSIGN_OR_RAISE(const auto piece,
                            file_->ReadAt(begin, std::min(kPipeStepBytes, end - begin)));
      ARROW_RETURN_NOT_OK(visit(std::string_view(*piece)));
    }
    return Status::OK();
  }

  input::InputFile::Opener opener() const {
    return [file = file_] {
      return Result<std::shared_ptr<arrow::io::RandomAccessFile>>(WithReadsCounted(file));
    };
  }

 private:
  SpillSpace& space_;
  SpillFile charge_;
  arrow::MemoryPool* pool_;
  std::shared_ptr<arrow::io::ReadableFile> file_;
  int64_t size_ = 0;
};

// Each batch is a file of its own: the header, if there is one, and whole rows.
class PipeSource : public Source {
 public:
  PipeSource(const Context& context, FileDescriptor pipe, const std::string& path,
             const IngestOptions& options, std::vector<std::string> key)
      : context_(context),
        pipe_(std::move(pipe)),
        name_(input::NameOfPipe(path)),
        options_(options.input),
        should_stop_(options.should_stop),
        key_(std::move(key)),
        format_(options.envelope == Envelope::kDebezium ? InputFormat::kJsonLines
                                                        : options.input.format),
        spool_(std::make_unique<PipeSpool>(context)) {}

  bool can_replay() const override { return false; }

  Status Resume(const state::SourcePosition& /*position*/) override {
    judged_bytes_ = header_bytes_;
    return Status::OK();
  }

  Result<Backlog> Wait(std::chrono::milliseconds time, int64_t enough_bytes) override {
    const auto deadline = std::chrono::steady_clock::now() + time;
    // What is left of a batch has no whole row, so it takes more to make another.
    while (!pipe_.closed() &&
           (spool_->size() - header_bytes_ < enough_bytes || spool_->size() == judged_bytes_)) {
      const auto left =
          std::chrono::ceil<std::chrono::milliseconds>(deadline - std::chrono::steady_clock::now());
      if (left.count() < 0) break;
      ARROW_ASSIGN_OR_RAISE(const bool has_read, ReadSome(left));
      if (!has_read) break;
    }
    return backlog();
  }

  IngestBacklog uncommitted() const override {
    return {oldest_ ? spool_->size() - header_bytes_ : 0, oldest_};
  }

  // What a pipe holds has left its writer, and is gone once the pipe is closed.
  Result<Backlog> Drain() override {
    // The most that Linux lets a pipe hold, so that a writer who goes on cannot keep us here.
    constexpr int64_t kLargestPipeBytes = kMiB;
    const int64_t most = spool_->size() + kLargestPipeBytes;
    for (bool has_read = true; has_read && !pipe_.closed() && spool_->size() < most;)
      ARROW_RETURN_NOT_OK(ReadSome(std::chrono::milliseconds()).Value(&has_read));
    // From here on a writer fails, rather than fill a pipe that nobody will read.
    ARROW_RETURN_NOT_OK(pipe_.Close());
    return backlog();
  }

  Result<Batch> Peek(int64_t /*bytes*/) override {
    judged_bytes_ = spool_->size();
    if (!has_ended_ && !whole_rows_) ARROW_RETURN_NOT_OK(At(name_, JudgeFormat()));
    batch_bytes_ = has_ended_ ? spool_->size() : header_bytes_;
    if (!has_ended_ && whole_rows_) ARROW_RETURN_NOT_OK(FindLastWholeRow());
    if (batch_bytes_ == header_bytes_) {
      oldest_.reset();
      return Batch();
    }
    if (has_ended_ && header_bytes_ > 0) ARROW_RETURN_NOT_OK(WarnOfOpenLine());
    auto file = std::make_shared<input::InputFile>(name_, batch_bytes_, spool_->opener());
    file->lines_left_out = lines_done_;
    return Batch{.files = {std::move(file)}, .format = format_};
  }

  Result<state::SourcePosition> PositionAfter(int64_t /*generation*/) override {
    return state::SourcePosition();
  }

  Status Advance() override {
    auto next = std::make_unique<PipeSpool>(context_);
    const auto keep = [&](std::string_view piece) { return next->Append(piece); };
    ARROW_RETURN_NOT_OK(spool_->ForEachPiece(0, header_bytes_, keep));
    ARROW_RETURN_NOT_OK(spool_->ForEachPiece(batch_bytes_, spool_->size(), keep));
    spool_ = std::move(next);
    judged_bytes_ = spool_->size();
    lines_done_ += batch_lines_;
    oldest_.reset();
    return Status::OK();
  }

  Status Close(const Status& outcome) override {
    const Status drained = Drain().status();
    if (spool_->size() == header_bytes_ || (outcome.ok() && has_ended_)) return outcome & drained;
    const Result<std::string> path = Save();
    const std::string word =
        path.ok() ? Concat("what was read from ", name_, " but not committed is in ", *path)
                  : Concat("what was read from ", name_,
                           " but not committed is lost: ", path.status().message());
    if (outcome.ok()) Log(LogLevel::kWarning, word);
    return outcome.ok() ? drained : outcome.WithMessage(outcome.message(), "; ", word);
  }

 private:
  Backlog backlog() const {
    return {has_ended_ || spool_->size() > judged_bytes_ ? spool_->size() - header_bytes_ : 0,
            has_ended_};
  }

  // Adds to the spool what comes within that `time`, and returns whether anything has.
  Result<bool> ReadSome(std::chrono::milliseconds time) {
    pollfd ready{.fd = pipe_.fd(), .events = POLLIN};
    if (poll(&ready, 1, static_cast<int>(time.count())) <= 0) return false;
    const ssize_t size = read(pipe_.fd(), buffer_.data(), buffer_.size());
    if (size < 0 && errno != EINTR && errno != EAGAIN)
      return Status::IOError("cannot read ", name_, ": ", std::generic_category().message(errno));
    // Ctrl-C ends the writer too, and maybe within a row.
    if (size == 0 && !(should_stop_ && should_stop_())) {
      has_ended_ = true;
      ARROW_RETURN_NOT_OK(pipe_.Close());
    }
    if (size <= 0) return false;
    if (!oldest_) oldest_ = context_.clock->Now();
    const Status kept = spool_->Append(std::string_view(buffer_).substr(0, size));
    // What follows a piece that is missing must not be joined to what came before it.
    if (!kept.ok()) return kept & pipe_.Close();
    return true;
  }

  // Sets `whole_rows_`, unless too little has come to tell.
  Status JudgeFormat() {
    ARROW_ASSIGN_OR_RAISE(const auto file, spool_->opener()());
    ARROW_ASSIGN_OR_RAISE(const auto start, file->ReadAt(0, std::min(spool_->size(), 4 * kMiB)));
    std::string_view head(*start);
    const size_t mark_bytes = head.starts_with(kByteOrderMark) ? kByteOrderMark.size() : 0;
    head.remove_prefix(mark_bytes);
    const InputFormat format =
        format_ != InputFormat::kDetect ? format_ : input::FormatOfContent(head.substr(0, 256));
    const input::JsonFraming framing = input::FindJsonFraming(head);
    const bool is_json = format == InputFormat::kJsonLines;
    if ((!is_json && format != InputFormat::kCsv) || input::IsCompressed(head) ||
        head.substr(0, 4).find('\0') != std::string_view::npos ||
        (is_json && framing == input::JsonFraming::kArray)) {
      Log(LogLevel::kInfo,
          name_ + " is not plain CSV or JSON Lines, so it is committed once it ends");
      whole_rows_ = [](std::string_view) { return std::string_view::npos; };
    } else if (is_json && head.find('\n') != std::string_view::npos && Trim(head) != "{") {
      format_ = format;
      whole_rows_ = [framing](std::string_view text) {
        return input::WholeJsonRecords(text, framing);
      };
    } else if (!is_json) {
      ARROW_ASSIGN_OR_RAISE(const std::optional<input::CsvLayout> layout,
                            input::FindCsvLayout(head, options_, key_, ',', context_.pool()));
      if (!layout || input::WholeCsvRows(head.substr(layout->header_end), layout->dialect) == 0)
        return Status::OK();
      format_ = format;
      header_bytes_ = static_cast<int64_t>(mark_bytes + layout->header_end);
      whole_rows_ = [dialect = layout->dialect](std::string_view text) {
        return input::WholeCsvRows(text, dialect);
      };
    }
    return Status::OK();
  }

  Status WarnOfOpenLine() const {
    return spool_->ForEachPiece(spool_->size() - 1, spool_->size(), [&](std::string_view last) {
      if (last != "\n" && last != "\r")
        Log(LogLevel::kWarning,
            name_ + " has ended within a line, so its last value may be cut short");
      return Status::OK();
    });
  }

  Status FindLastWholeRow() {
    batch_lines_ = 0;
    if (whole_rows_("") == std::string_view::npos) return Status::OK();
    ByteBuffer rest(context_.pool());
    return spool_->ForEachPiece(header_bytes_, spool_->size(), [&](std::string_view piece) {
      rest.Append(piece);
      const size_t whole = whole_rows_(rest.view());
      batch_bytes_ += static_cast<int64_t>(whole);
      batch_lines_ += input::CountLines(rest.view().substr(0, whole));
      std::memmove(rest.data(), rest.data() + whole, rest.size() - whole);
      rest.Truncate(rest.size() - whole);
      return Status::OK();
    });
  }

  Result<std::string> Save() const {
    std::string path = JoinPath(context_.budget->spill_space().folder(), "weir-uncommitted-XXXXXX");
    const FileDescriptor file(mkostemp(path.data(), O_CLOEXEC));
    if (file.closed()) return context_.budget->spill_space().Failure("write", errno);
    ARROW_RETURN_NOT_OK(spool_->ForEachPiece(0, spool_->size(), [&](std::string_view piece) {
      return FileWrite(file.fd(), reinterpret_cast<const uint8_t*>(piece.data()),
                       std::ssize(piece));
    }));
    return path;
  }

  const Context& context_;
  FileDescriptor pipe_;
  std::string name_;
  InputOptions options_;
  std::function<bool()> should_stop_;
  std::vector<std::string> key_;
  InputFormat format_;
  // The size of the whole rows that a text starts with, or npos if it cannot be cut.
  std::function<size_t(std::string_view)> whole_rows_;
  std::unique_ptr<PipeSpool> spool_;
  std::string buffer_ = std::string(kPipeStepBytes, '\0');
  bool has_ended_ = false;
  // When the first bytes came since the spool was last known to have no whole row.
  std::optional<TimePoint> oldest_;
  // Of the spool.
  int64_t header_bytes_ = 0;
  int64_t batch_bytes_ = 0;
  int64_t judged_bytes_ = 0;
  int64_t batch_lines_ = 0;
  int64_t lines_done_ = 0;
};

}  // namespace

Result<std::unique_ptr<Source>> OpenPipeSource(const Context& context, const std::string& path,
                                               const IngestOptions& options,
                                               std::vector<std::string> key) {
  // A named pipe that we can write to as well does not end with its writer.
  ARROW_ASSIGN_OR_RAISE(
      FileDescriptor pipe,
      At(path, input::OpenPipe(path, O_NONBLOCK | (options.follow ? O_RDWR : 0))));
  return std::make_unique<PipeSource>(context, std::move(pipe), path, options, std::move(key));
}

}  // namespace weir::ingest
