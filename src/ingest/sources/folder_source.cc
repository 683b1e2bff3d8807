#include <arrow/buffer.h>
#include <arrow/io/interfaces.h>

#include <deque>

#include "base/hash.h"
#include "base/interrupt.h"
#include "base/log.h"
#include "base/text.h"
#include "ingest/sources/applied_files.h"
#include "ingest/sources/source.h"
#include "input/input_paths.h"

namespace weir::ingest {
namespace {

using std::chrono::milliseconds;
using std::chrono::steady_clock;

bool IsUnfinished(std::string_view path) {
  const std::string name = ToLower(NameOf(path));
  return std::ranges::any_of(
      std::array{".tmp", ".temp", ".part", ".partial", ".inprogress", ".crdownload", "._copying_"},
      [&](const char* ending) { return name.ends_with(ending); });
}

int64_t MillisOf(TimePoint time) { return time.time_since_epoch().count(); }

// Its pieces are read side by side.
Result<uint64_t> FingerprintOf(const input::InputFile::Opener& open, int64_t size,
                               Executor& fetcher) {
  constexpr int64_t kPieceBytes = kMiB;
  constexpr int64_t kMostAtOnce = 8;
  ARROW_ASSIGN_OR_RAISE(const auto file, open());
  std::vector<uint64_t> hashes((size + kPieceBytes - 1) / kPieceBytes);
  ARROW_RETURN_NOT_OK(fetcher.ParallelFor(hashes.size(), kMostAtOnce, [&](size_t i) {
    const int64_t at = static_cast<int64_t>(i) * kPieceBytes;
    ARROW_ASSIGN_OR_RAISE(const auto piece, file->ReadAt(at, std::min(size - at, kPieceBytes)));
    hashes[i] = Hash64(std::string_view(*piece));
    return Status::OK();
  }));
  return Hash64({reinterpret_cast<const char*>(hashes.data()), hashes.size() * sizeof(uint64_t)});
}

class FolderSource : public Source {
 public:
  FolderSource(const Context& context, std::string path, const IngestOptions& options,
               bool is_ordered, const StorageOptions& storage_options)
      : context_(context),
        path_(std::move(path)),
        follows_(options.follow),
        has_op_column_(!options.op_column.empty()),
        is_ordered_(is_ordered),
        pause_(std::clamp(options.commit_interval / 4, milliseconds(50), milliseconds(5000))),
        paths_(context, storage_options),
        applied_(context),
        memory_(*context.budget) {}

  bool can_replay() const override { return true; }

  Status Resume(const state::SourcePosition& position) override {
    listed_at_.reset();
    return applied_.Load(position);
  }

  Result<Backlog> Wait(milliseconds time, int64_t enough_bytes) override {
    const bool is_behind = backlog_bytes_ >= enough_bytes || waiting_.size() >= most_files_;
    if (!listed_at_ || (follows_ && !is_behind && steady_clock::now() >= *listed_at_ + pause_)) {
      ARROW_RETURN_NOT_OK(List());
    } else if (follows_ && !is_behind) {
      ARROW_RETURN_NOT_OK(Pause(std::min(time, pause_)));
    }
    return Backlog{
        waiting_.size() >= most_files_ ? std::max(backlog_bytes_, enough_bytes) : backlog_bytes_,
        !follows_};
  }

  IngestBacklog uncommitted() const override { return {backlog_bytes_, oldest_}; }

  Result<std::string> FindShared(const state::SourcePosition& position) override {
    AppliedFiles theirs(context_);
    ARROW_RETURN_NOT_OK(theirs.Load(position));
    for (const input::ListedFile& file : waiting_) {
      ARROW_ASSIGN_OR_RAISE(const bool is_applied, IsApplied(file, theirs));
      if (is_applied) return file.path;
    }
    return "";
  }

  Result<Batch> Peek(int64_t bytes) override {
    Batch batch{.follows_only_load = applied_loads_ > 0 && applied_loads_ == applied_.size(),
                .last_change_file = last_change_file_};
    openers_.clear();
    for (const input::ListedFile& file : waiting_) {
      if (bytes <= 0 || batch.files.size() == most_files_) break;
      ARROW_ASSIGN_OR_RAISE(openers_.emplace_back(), paths_.OpenerOf(file));
      batch.files.push_back(
          std::make_shared<input::InputFile>(file.path, file.size, openers_.back()));
      bytes -= file.size;
    }
    batch.is_whole_backlog = batch.files.size() == waiting_.size();
    if (batch.files.size() == most_files_) most_files_ *= 2;
    return batch;
  }

  Result<state::SourcePosition> PositionAfter(int64_t generation) override {
    std::vector<AppliedFile> files(openers_.size());
    const int64_t now = MillisOf(context_.clock->Now());
    ARROW_RETURN_NOT_OK(context_.fetcher->ParallelFor(files.size(), [&](size_t i) {
      const input::ListedFile& file = waiting_[i];
      files[i] = {Hash64(file.relative()), file.size, MillisOf(file.modified), 0, now, true};
      return At(
          file.path,
          FingerprintOf(openers_[i], file.size, *context_.fetcher).Value(&files[i].fingerprint));
    }));
    return applied_.With(std::move(files), generation);
  }

  Status Advance() override {
    for (size_t i = 0; i < openers_.size(); ++i) {
      if (applied_.Find(Hash64(waiting_.front().relative())) == nullptr) {
        applied_loads_ += IsFullLoad(waiting_.front().path) ? 1 : 0;
      } else {
        Log(LogLevel::kWarning,
            waiting_.front().path +
                " had changed since it was applied, so all of it was applied again; " +
                "write a file under a name that starts with . or _, and then rename it");
      }
      backlog_bytes_ -= waiting_.front().size;
      waiting_.pop_front();
    }
    most_files_ = kMostFilesInBatch;
    NoteOldest();
    return applied_.Keep();
  }

 private:
  static constexpr size_t kMostFilesInBatch = 10'000;

  // A file that was moved in keeps its time, but came after any listing that has been worked off.
  void NoteOldest() {
    if (waiting_.empty()) {
      oldest_.reset();
      nothing_before_ = last_listing_;
      return;
    }
    const TimePoint first = std::ranges::min(waiting_, {}, &input::ListedFile::modified).modified;
    oldest_ = first == TimePoint() ? last_listing_ : std::max(first, nothing_before_);
  }

  // A copy or a touch changes only the time.
  Result<bool> IsApplied(const input::ListedFile& file, AppliedFiles& among) {
    AppliedFile* applied = among.Find(Hash64(file.relative()));
    if (applied == nullptr) return false;
    applied->is_listed = true;
    if (applied->size != file.size) return false;
    // An object that is named by itself comes without a time.
    if (file.modified != TimePoint() && applied->modified_ms == MillisOf(file.modified))
      return true;
    ARROW_ASSIGN_OR_RAISE(const input::InputFile::Opener open, paths_.OpenerOf(file));
    ARROW_ASSIGN_OR_RAISE(const uint64_t fingerprint,
                          At(file.path, FingerprintOf(open, file.size, *context_.fetcher)));
    if (fingerprint == applied->fingerprint) applied->modified_ms = MillisOf(file.modified);
    return fingerprint == applied->fingerprint;
  }

  // An object appears whole, but a local file may still be growing.
  bool IsStillWritten(const input::ListedFile& file) const {
    return follows_ && Location(path_).is_local() &&
           std::chrono::abs(context_.clock->Now() - file.modified) < std::chrono::seconds(1);
  }

  // The order in which files are applied. Folders by date may start with the day or the month.
  std::pair<bool, std::string_view> RankOf(const input::ListedFile& file) const {
    const std::string_view timed = has_op_column_ ? TimedNameOf(file.path) : "";
    return {!IsFullLoad(file.path), timed.empty() ? file.relative() : timed};
  }

  // Whether a file that has changed starts with all that was applied of it.
  Result<bool> HasGrown(const input::ListedFile& file, const AppliedFile& applied) {
    if (file.size <= applied.size) return false;
    ARROW_ASSIGN_OR_RAISE(const input::InputFile::Opener open, paths_.OpenerOf(file));
    ARROW_ASSIGN_OR_RAISE(const uint64_t fingerprint,
                          At(file.path, FingerprintOf(open, applied.size, *context_.fetcher)));
    return fingerprint == applied.fingerprint;
  }

  // `last` is the listed file that was applied last.
  Status CheckCanApplyAgain(const input::ListedFile& file, const AppliedFile& applied,
                            const input::ListedFile& last) {
    const bool is_load = has_op_column_ && IsFullLoad(file.path);
    if (is_load ? applied_loads_ == applied_.size() : is_ordered_ || file.path == last.path)
      return Status::OK();
    if (!is_load) {
      return InvalidInput(file.path, " has changed since it was applied, and without an ordering ",
                          "column its old rows would replace those of later files, such as ",
                          last.path, "; take it out, and put what is new in a file of its own");
    }
    ARROW_ASSIGN_OR_RAISE(const bool has_grown, HasGrown(file, applied));
    if (has_grown) return Status::OK();
    return InvalidInput(file.path, " has been loaded anew, and does not say which rows have ",
                        "been deleted since the last change; ingest into a new table");
  }

  Status List() {
    // Only a whole folder shows which files have left it.
    applied_.StartListing(/*is_whole=*/input::RootFolderOf(path_) == path_);
    last_listing_ = context_.clock->Now();
    waiting_.clear();
    backlog_bytes_ = 0;
    ARROW_RETURN_NOT_OK(memory_.Resize(0));
    applied_loads_ = 0;
    input::ListedFile last;
    int64_t last_applied_ms = INT64_MIN;
    const auto consider = [&](input::ListedFile file) {
      if (file.size <= 0 || IsUnfinished(file.path)) return Status::OK();
      if (const AppliedFile* applied = applied_.Find(Hash64(file.relative()))) {
        applied_loads_ += IsFullLoad(file.path) ? 1 : 0;
        if (TimedNameOf(file.path) > last_change_file_) last_change_file_ = TimedNameOf(file.path);
        if (std::pair(applied->applied_ms, RankOf(file)) >
            std::pair(last_applied_ms, RankOf(last))) {
          last = file;
          last_applied_ms = applied->applied_ms;
        }
      }
      ARROW_ASSIGN_OR_RAISE(const bool is_applied, IsApplied(file, applied_));
      if (is_applied || IsStillWritten(file)) return Status::OK();
      ARROW_RETURN_NOT_OK(At("the list of new files",
                             memory_.Resize(memory_.bytes() + (2 * std::ssize(file.path)) + 96)));
      backlog_bytes_ += file.size;
      waiting_.push_back(std::move(file));
      return Status::OK();
    };
    ARROW_ASSIGN_OR_RAISE(const bool exists, paths_.List(path_, consider));
    if (!exists && Location(path_).is_local() && !input::IsGlob(path_))
      return InvalidInput("there is no folder ", path_);
    if (!exists && !listed_at_) Log(LogLevel::kWarning, "there is nothing at " + path_ + " yet");
    std::ranges::sort(waiting_, {}, [&](const input::ListedFile& file) {
      return std::pair(RankOf(file), std::string_view(file.path));
    });
    for (const input::ListedFile& file : waiting_) {
      if (const AppliedFile* applied = applied_.Find(Hash64(file.relative())))
        ARROW_RETURN_NOT_OK(CheckCanApplyAgain(file, *applied, last));
    }
    listed_at_ = steady_clock::now();
    NoteOldest();
    return Status::OK();
  }

  const Context& context_;
  std::string path_;
  bool follows_;
  bool has_op_column_;
  bool is_ordered_;
  milliseconds pause_;  // Between listings.
  TimePoint last_listing_;
  TimePoint nothing_before_;  // No waiting file has come earlier.
  std::optional<TimePoint> oldest_;
  input::InputPaths paths_;
  AppliedFiles applied_;
  Reservation memory_;
  std::optional<steady_clock::time_point> listed_at_;
  std::deque<input::ListedFile> waiting_;
  int64_t backlog_bytes_ = 0;
  int64_t applied_loads_ = 0;  // Of the listed files.
  std::string last_change_file_;
  std::vector<input::InputFile::Opener> openers_;  // Of the batch.
  size_t most_files_ = kMostFilesInBatch;  // It grows while batches are too little to commit.
};

}  // namespace

Result<std::unique_ptr<Source>> OpenFolderSource(const Context& context, const std::string& path,
                                                 const IngestOptions& options, bool is_ordered,
                                                 const StorageOptions& storage_options) {
  return std::make_unique<FolderSource>(context, path, options, is_ordered, storage_options);
}

}  // namespace weir::ingest
