#include "input/input_file.h"

#include <arrow/buffer.h>
#include <arrow/io/buffered.h>
#include <arrow/io/compressed.h>
#include <arrow/io/file.h>
#include <arrow/util/compression.h>
#include <fcntl.h>
#include <unistd.h>

#include <filesystem>
#include <map>

#include "base/profile.h"
#include "base/text.h"

namespace weir::input {
namespace {

using arrow::io::InputStream;
using namespace std::string_view_literals;

constexpr int64_t kHeadBytes = 256;
constexpr std::string_view kGzipMagic = "\x1F\x8B";
constexpr std::string_view kZstdMagic = "\x28\xB5\x2F\xFD";

// A stream that is given as a function, which reads less than it is asked for only at the end.
class PulledStream : public InputStream {
 public:
  using Pull = std::function<Result<int64_t>(int64_t at, int64_t size, uint8_t* out)>;

  PulledStream(Pull pull, arrow::MemoryPool* pool) : pull_(std::move(pull)), pool_(pool) {}

  Result<int64_t> Read(int64_t size, void* out) override {
    ARROW_ASSIGN_OR_RAISE(const int64_t read, pull_(position_, size, static_cast<uint8_t*>(out)));
    position_ += read;
    return read;
  }

  Result<std::shared_ptr<arrow::Buffer>> Read(int64_t size) override {
    ARROW_ASSIGN_OR_RAISE(auto buffer, arrow::AllocateResizableBuffer(size, pool_));
    ARROW_ASSIGN_OR_RAISE(const int64_t read, Read(size, buffer->mutable_data()));
    ARROW_RETURN_NOT_OK(buffer->Resize(read));
    return buffer;
  }

  Status Close() override { return Status::OK(); }
  bool closed() const override { return false; }
  Result<int64_t> Tell() const override { return position_; }

 private:
  Pull pull_;
  arrow::MemoryPool* pool_;
  int64_t position_ = 0;
};

// pzstd starts with a frame that is to be skipped.
bool IsZstd(std::string_view head) {
  return head.starts_with(kZstdMagic) || head.starts_with("\x50\x2A\x4D\x18");
}

// What unpacking takes outside the pool: for zstd, the window that its first frame asks for.
int64_t UnpackerBytes(std::string_view head) {
  constexpr int kUsualWindowLog = 23;
  constexpr int kLargestWindowLog = 27;  // The library refuses more.
  if (!IsZstd(head) || head.size() < 6) return 0;
  const bool has_window = head.starts_with(kZstdMagic) && (head[4] & 0x20) == 0;
  const int log = has_window ? 10 + (static_cast<uint8_t>(head[5]) >> 3) : kUsualWindowLog;
  return kMiB + (int64_t{1} << std::min(log, kLargestWindowLog));
}

Result<std::shared_ptr<InputStream>> Unpacked(const std::shared_ptr<InputStream>& packed,
                                              std::string_view head, Workspace& work) {
  const auto memory = std::make_shared<Reservation>(work.budget());
  ARROW_RETURN_NOT_OK(memory->Resize(UnpackerBytes(head)));
  ARROW_ASSIGN_OR_RAISE(
      const std::shared_ptr<arrow::util::Codec> codec,
      arrow::util::Codec::Create(head.starts_with(kGzipMagic) ? arrow::Compression::GZIP
                                                              : arrow::Compression::ZSTD));
  ARROW_ASSIGN_OR_RAISE(const auto stream,
                        arrow::io::CompressedInputStream::Make(codec.get(), packed, work.pool()));
  return std::make_shared<PulledStream>(
      [stream, codec, memory](int64_t /*at*/, int64_t size, uint8_t* out) -> Result<int64_t> {
        Result<int64_t> read = stream->Read(size, out);
        if (read.ok() || read.status().detail() != nullptr || !read.status().IsIOError())
          return read;
        // Arrow passes on only the library's words.
        if (read.status().message().find("too much memory") != std::string::npos) {
          return InvalidInput("it is compressed with a window of more than the limit of 128 MiB; ",
                              "pipe it in from `zstd -dc --long=31`");
        }
        return InvalidInput("it is cut short or damaged (", read.status().message(),
                            "); get it again");
      },
      work.pool());
}

Result<std::shared_ptr<arrow::io::RandomAccessFile>> CopyToSpill(InputStream& from,
                                                                 Workspace& work) {
  SpillSpace& space = work.budget().spill_space();
  ARROW_ASSIGN_OR_RAISE(FileDescriptor copy, space.CreateFile());
  while (true) {
    ARROW_RETURN_NOT_OK(work.executor().CheckWanted());
    ARROW_ASSIGN_OR_RAISE(const auto block, from.Read(kMiB));
    if (block->size() == 0) return arrow::io::ReadableFile::Open(copy.Detach(), work.pool());
    ARROW_RETURN_NOT_OK(work.spill_file().Charge(block->size()));
    const Status status = FileWrite(copy.fd(), block->data(), block->size());
    if (!status.ok()) return space.Failure("write", ErrnoFromStatus(status));
  }
}

Status CheckReadable(std::string_view head) {
  if (head.starts_with("PK\x03\x04") || head.starts_with("\xD0\xCF\x11\xE0"))
    return InvalidInput("it is a workbook or a zip archive; save it as CSV, or unpack it");
  if (head.starts_with("%PDF-")) return InvalidInput("it is a PDF document; save its table as CSV");
  const bool is_bzip2 = head.starts_with("BZh") && head.find("1AY&SY") == 4;
  if (is_bzip2 || head.starts_with("\xFD\x37zXZ") || head.starts_with("\x04\x22\x4D\x18"))
    return InvalidInput("it is compressed, but not by gzip or zstd; unpack it first");
  return Status::OK();
}

}  // namespace

bool IsCompressed(std::string_view head) { return head.starts_with(kGzipMagic) || IsZstd(head); }

InputFormat FormatOfContent(std::string_view head) {
  if (head.starts_with("PAR1")) return InputFormat::kParquet;
  if (head.starts_with("Obj\x01")) return InputFormat::kAvro;
  if (head.starts_with("ARROW1") || head.starts_with("\xFF\xFF\xFF\xFF"))
    return InputFormat::kArrow;
  // Without white space, byte-order marks and the zeros of UTF-16.
  std::string signs(head);
  std::erase_if(signs, [](char c) {
    return " \t\r\n\0\xEF\xBB\xBF\xFF\xFE"sv.find(c) != std::string_view::npos;
  });
  const bool is_json =
      signs.starts_with('{') || signs.starts_with("[{") || signs == "[]" || signs == "[";
  return is_json ? InputFormat::kJsonLines : InputFormat::kCsv;
}

std::string NameOfPipe(const std::string& path) { return path == "-" ? "standard input" : path; }

Result<FileDescriptor> OpenPipe(const std::string& path, int flags) {
  FileDescriptor pipe(path == "-" ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                                  : open(path.c_str(), O_RDONLY | O_CLOEXEC | flags));
  if (pipe.closed())
    return InvalidInput("it cannot be opened: ", std::generic_category().message(errno));
  return pipe;
}

std::shared_ptr<InputFile> InputFile::OfPipe(const std::string& path) {
  auto file = std::make_shared<InputFile>(NameOfPipe(path), -1, nullptr);
  file->pipe_path_ = path;
  return file;
}

std::string ExtensionOf(std::string_view name) {
  std::filesystem::path path = ToLower(name);
  for (const char* packed : {".gz", ".gzip", ".zst", ".zstd"}) {
    if (path.extension() == packed) path.replace_extension();
  }
  return path.extension();
}

std::string InputFile::extension() const { return ExtensionOf(name_); }

Status InputFile::Identify(InputFormat given, Workspace& work) {
  static const std::map<std::string, InputFormat> kByExtension = {
      {".parquet", InputFormat::kParquet}, {".arrow", InputFormat::kArrow},
      {".arrows", InputFormat::kArrow},    {".feather", InputFormat::kArrow},
      {".avro", InputFormat::kAvro},       {".csv", InputFormat::kCsv},
      {".tsv", InputFormat::kCsv},         {".json", InputFormat::kJsonLines},
      {".jsonl", InputFormat::kJsonLines}, {".ndjson", InputFormat::kJsonLines}};
  work_ = &work;
  format_ = given;
  if (const auto known = kByExtension.find(extension());
      format_ == InputFormat::kDetect && known != kByExtension.end()) {
    format_ = known->second;
  }
  if (format_ != InputFormat::kDetect) return Status::OK();
  ARROW_ASSIGN_OR_RAISE(const std::string head, Head());
  format_ = FormatOfContent(head);
  return Status::OK();
}

Result<bool> InputFile::StartsWith(std::string_view bytes) {
  ARROW_ASSIGN_OR_RAISE(const std::string head, Head());
  return head.starts_with(bytes);
}

Result<std::string> InputFile::StoredHead() {
  if (size_ >= 0) {
    ARROW_ASSIGN_OR_RAISE(const auto file, open_());
    ARROW_ASSIGN_OR_RAISE(const auto head, file->ReadAt(0, std::min(size_, kHeadBytes)));
    return head->ToString();
  }
  ARROW_RETURN_NOT_OK(StoredStream());
  ARROW_ASSIGN_OR_RAISE(const std::string_view head, pipe_->Peek(kHeadBytes));
  return std::string(head);
}

Result<std::string> InputFile::Head() {
  ARROW_ASSIGN_OR_RAISE(std::string stored, StoredHead());
  if (!IsCompressed(stored)) return stored;
  ARROW_RETURN_NOT_OK(MakeRereadable());
  ARROW_ASSIGN_OR_RAISE(const auto stream, Stream());
  ARROW_ASSIGN_OR_RAISE(const auto head, stream->Read(kHeadBytes));
  return head->ToString();
}

Result<std::shared_ptr<InputStream>> InputFile::StoredStream() {
  arrow::MemoryPool* pool = work_->pool();
  if (size_ < 0 && pipe_ == nullptr) {
    ARROW_ASSIGN_OR_RAISE(FileDescriptor opened, OpenPipe(pipe_path_));
    const auto pull = [pipe = std::make_shared<FileDescriptor>(std::move(opened))](
                          int64_t /*at*/, int64_t size, uint8_t* out) {
      Result<int64_t> read = FileRead(pipe->fd(), out, size);
      if (read.ok()) CountTraffic({.bytes_read = *read});
      return read;
    };
    ARROW_ASSIGN_OR_RAISE(pipe_, arrow::io::BufferedInputStream::Create(
                                     kHeadBytes, pool, std::make_shared<PulledStream>(pull, pool)));
  }
  if (size_ < 0) return pipe_;
  ARROW_ASSIGN_OR_RAISE(const auto file, open_());
  *bytes_read_ = 0;
  const auto pull = [file, end = size_, count = bytes_read_](int64_t at, int64_t size,
                                                             uint8_t* out) -> Result<int64_t> {
    size = std::min(size, end - at);
    ARROW_ASSIGN_OR_RAISE(const int64_t read, file->ReadAt(at, size, out));
    if (read < size) return InvalidInput("it has shrunk while it was read; try again");
    *count = at + read;
    return read;
  };
  return std::make_shared<PulledStream>(pull, pool);
}

Status InputFile::MakeRereadable() {
  if (size_ >= 0) return Status::OK();
  ARROW_ASSIGN_OR_RAISE(const auto pipe, StoredStream());
  ARROW_ASSIGN_OR_RAISE(auto copy, CopyToSpill(*pipe, *work_));
  pipe_ = nullptr;
  open_ = [copy] { return copy; };
  return copy->GetSize().Value(&size_);
}

Result<std::shared_ptr<InputStream>> InputFile::Stream() {
  ARROW_ASSIGN_OR_RAISE(std::shared_ptr<InputStream> stored, StoredStream());
  // Unpackers and Avro read in small pieces, each of which would be a request to an object store.
  const int64_t buffer_bytes =
      size_ < 0 ? kHeadBytes : std::clamp(size_, kHeadBytes, work_->sizes().chunk);
  ARROW_ASSIGN_OR_RAISE(const auto stream, arrow::io::BufferedInputStream::Create(
                                               buffer_bytes, work_->pool(), std::move(stored)));
  ARROW_ASSIGN_OR_RAISE(const std::string_view head, stream->Peek(kHeadBytes));
  ARROW_RETURN_NOT_OK(CheckReadable(head));
  return IsCompressed(head) ? Unpacked(stream, head, *work_) : stream;
}

Result<std::shared_ptr<arrow::io::RandomAccessFile>> InputFile::Seekable() {
  ARROW_RETURN_NOT_OK(MakeRereadable());
  ARROW_ASSIGN_OR_RAISE(auto file, open_());
  ARROW_ASSIGN_OR_RAISE(const auto head, file->ReadAt(0, std::min(size_, kHeadBytes)));
  if (!IsCompressed(std::string_view(*head))) return file;
  ARROW_ASSIGN_OR_RAISE(const auto stream, Stream());
  return CopyToSpill(*stream, *work_);
}

}  // namespace weir::input
