#include "ingest/input_file.h"

#include <arrow/buffer.h>
#include <arrow/io/file.h>
#include <arrow/util/io_util.h>
#include <fcntl.h>
#include <glob.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <map>
#include <span>

#include "base/text.h"

namespace weir {
namespace {

namespace fs = std::filesystem;
using arrow::internal::FileDescriptor;
using namespace std::string_view_literals;

constexpr size_t kHeadBytes = 64;

// Reads a descriptor that cannot seek, after giving back the bytes that were already taken from it.
class PipeStream : public arrow::io::InputStream {
 public:
  PipeStream(FileDescriptor pipe, std::string taken, arrow::MemoryPool* pool)
      : pipe_(std::move(pipe)), taken_(std::move(taken)), pool_(pool) {}

  Result<int64_t> Read(int64_t size, void* out) override {
    const auto again = static_cast<int64_t>(taken_.copy(static_cast<char*>(out), size));
    taken_.erase(0, again);
    ARROW_ASSIGN_OR_RAISE(
        const int64_t fresh,
        arrow::internal::FileRead(pipe_.fd(), static_cast<uint8_t*>(out) + again, size - again));
    position_ += again + fresh;
    return again + fresh;
  }

  Result<std::shared_ptr<arrow::Buffer>> Read(int64_t size) override {
    ARROW_ASSIGN_OR_RAISE(auto buffer, arrow::AllocateResizableBuffer(size, pool_));
    ARROW_ASSIGN_OR_RAISE(const int64_t read, Read(size, buffer->mutable_data()));
    ARROW_RETURN_NOT_OK(buffer->Resize(read));
    return buffer;
  }

  Status Close() override { return pipe_.Close(); }
  bool closed() const override { return pipe_.closed(); }
  Result<int64_t> Tell() const override { return position_; }

 private:
  FileDescriptor pipe_;
  std::string taken_;
  arrow::MemoryPool* pool_;
  int64_t position_ = 0;
};

std::string ExtensionOf(const std::string& path) {
  return ToLower(fs::path(path).extension().string());
}

Result<InputFormat> DetectFormat(const std::string& path, std::string_view head) {
  for (const auto magic : {"\x1F\x8B"sv, "\x28\xB5\x2F\xFD"sv, "PK\x03\x04"sv}) {
    if (head.starts_with(magic)) return InvalidInput("it is compressed; unpack it first");
  }
  static const std::map<std::string, InputFormat> kByExtension = {
      {".parquet", InputFormat::kParquet}, {".arrow", InputFormat::kArrow},
      {".arrows", InputFormat::kArrow},    {".feather", InputFormat::kArrow},
      {".csv", InputFormat::kCsv},         {".tsv", InputFormat::kCsv},
      {".json", InputFormat::kJsonLines},  {".jsonl", InputFormat::kJsonLines},
      {".ndjson", InputFormat::kJsonLines}};
  if (const auto known = kByExtension.find(ExtensionOf(path)); known != kByExtension.end()) {
    return known->second;
  }
  if (head.starts_with("PAR1")) return InputFormat::kParquet;
  if (head.starts_with("ARROW1") || head.starts_with("\xFF\xFF\xFF\xFF"))
    return InputFormat::kArrow;
  if (head.starts_with("\xEF\xBB\xBF")) head.remove_prefix(3);
  return Trim(head).starts_with('{') ? InputFormat::kJsonLines : InputFormat::kCsv;
}

Status AddFolder(const fs::path& folder, std::vector<std::string>& files) {
  std::error_code error;
  if (fs::exists(folder / ".hoodie", error)) {
    return InvalidInput(folder.string(), " is a Hudi table, not input; pipe it in with ",
                        "`weir read --format arrow`");
  }
  const auto first = std::ssize(files);
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, error)) {
    const std::string name = entry.path().filename();
    if (name.starts_with('.') || name.starts_with('_')) continue;  // Such as Spark's _SUCCESS.
    if (entry.is_directory()) {
      return InvalidInput(folder.string(), " has folders in it, whose names may be data that ",
                          "would be lost; name the files with a glob such as '*/*.parquet'");
    }
    files.push_back(entry.path());
  }
  if (error) return InvalidInput("cannot list ", folder.string(), ": ", error.message());
  std::sort(files.begin() + first, files.end());
  return Status::OK();
}

std::vector<std::string> Glob(const std::string& pattern) {
  glob_t found{};
  glob(pattern.c_str(), GLOB_NOSORT, nullptr, &found);  // NOLINT(concurrency-mt-unsafe): no '~'
  const std::span paths(found.gl_pathv, found.gl_pathc);
  std::vector<std::string> matches(paths.begin(), paths.end());
  globfree(&found);
  std::ranges::sort(matches);
  return matches;
}

}  // namespace

Result<std::vector<std::string>> ExpandInputPaths(const std::vector<std::string>& paths) {
  std::vector<std::string> files;
  std::error_code error;
  for (const std::string& path : paths) {
    const auto matches = path == "-" || fs::exists(path, error) ? std::vector{path} : Glob(path);
    if (matches.empty()) return InvalidInput("there is no input file ", path);
    for (const std::string& match : matches) {
      if (match != "-" && fs::is_directory(match, error)) {
        ARROW_RETURN_NOT_OK(AddFolder(match, files));
      } else {
        files.push_back(match);
      }
    }
  }
  if (std::ranges::count(files, "-") > 1) return InvalidInput("'-' can be given only once");
  return files;
}

Result<InputFile> InputFile::Open(const std::string& path, InputFormat format, Workspace& work) {
  InputFile file;
  file.path_ = path;
  file.name_ = path == "-" ? "standard input" : path;
  file.work_ = &work;
  FileDescriptor descriptor(path == "-" ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                                        : open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (descriptor.closed()) {
    return InvalidInput("cannot open ", file.name_, ": ", std::generic_category().message(errno));
  }
  file.head_.resize(kHeadBytes);
  auto* head = reinterpret_cast<uint8_t*>(file.head_.data());
  ARROW_ASSIGN_OR_RAISE(const int64_t read, At(file.name_, arrow::internal::FileRead(
                                                               descriptor.fd(), head, kHeadBytes)));
  file.head_.resize(read);
  if (path == "-" || !fs::is_regular_file(path)) {
    file.pipe_ = std::make_shared<PipeStream>(std::move(descriptor), file.head_, work.pool());
  }
  if (format == InputFormat::kDetect) {
    ARROW_ASSIGN_OR_RAISE(format, At(file.name_, DetectFormat(path, file.head_)));
  }
  file.format_ = format;
  return file;
}

char InputFile::csv_separator() const { return ExtensionOf(path_) == ".tsv" ? '\t' : ','; }

Result<std::shared_ptr<arrow::io::InputStream>> InputFile::Stream() {
  if (pipe_ != nullptr) return pipe_;
  ARROW_ASSIGN_OR_RAISE(auto file, Seekable());
  ARROW_ASSIGN_OR_RAISE(const int64_t size, file->GetSize());
  return arrow::io::RandomAccessFile::GetStream(std::move(file), 0, size);
}

Result<std::shared_ptr<arrow::io::RandomAccessFile>> InputFile::Seekable() {
  if (copy_of_pipe_ != nullptr) return copy_of_pipe_;
  if (pipe_ == nullptr) return arrow::io::ReadableFile::Open(path_, work_->pool());
  SpillSpace& space = work_->budget().spill_space();
  ARROW_ASSIGN_OR_RAISE(FileDescriptor copy, space.CreateFile());
  while (true) {
    ARROW_ASSIGN_OR_RAISE(const auto block, pipe_->Read(1 << 20));
    if (block->size() == 0) break;
    ARROW_RETURN_NOT_OK(work_->spill_file().Charge(block->size()));
    const Status status = arrow::internal::FileWrite(copy.fd(), block->data(), block->size());
    if (!status.ok()) return space.Failure("write", arrow::internal::ErrnoFromStatus(status));
  }
  pipe_ = nullptr;
  ARROW_ASSIGN_OR_RAISE(copy_of_pipe_, arrow::io::ReadableFile::Open(copy.Detach(), work_->pool()));
  return copy_of_pipe_;
}

}  // namespace weir
