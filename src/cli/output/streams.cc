#include "cli/output/streams.h"

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>
#include <utf8proc.h>

#include <csignal>
#include <format>
#include <iostream>

#include "base/arrow_internal.h"
#include "base/errors.h"
#include "base/mutex.h"
#include "base/text.h"

namespace weir::cli {
namespace {

Mutex screen_mutex;
bool shows_status_line GUARDED_BY(screen_mutex) = false;

void DrawStatusLine(std::string_view line) REQUIRES(screen_mutex) {
  if (line.empty() && !shows_status_line) return;
  shows_status_line = !line.empty();
  std::ignore = WriteBytes(STDERR_FILENO, "", Concat("\r", line, "\x1b[K"));
}

// Writes whole lines, so that no character is split and the status line never lands within one.
class LineBuffer : public std::streambuf {
 public:
  LineBuffer(int descriptor, const char* name) : descriptor_(descriptor), name_(name) {}

  Status status() {
    const MutexLock lock(mutex_);
    return status_;
  }

 protected:
  std::streamsize xsputn(const char* text, std::streamsize size) override {
    const MutexLock lock(mutex_);
    pending_.append(text, size);
    const bool ends_line = std::string_view(text, size).find('\n') != std::string_view::npos;
    return !ends_line || Send(pending_.rfind('\n') + 1) ? size : 0;
  }

  int_type overflow(int_type character) override {
    if (character == traits_type::eof()) return 0;
    const char byte = traits_type::to_char_type(character);
    return xsputn(&byte, 1) == 1 ? character : traits_type::eof();
  }

  int sync() override {
    const MutexLock lock(mutex_);
    return pending_.empty() || Send(pending_.size()) ? 0 : -1;
  }

 private:
  bool Send(size_t size) REQUIRES(mutex_) {
    if (status_.ok())
      status_ = WriteText(descriptor_, name_, std::string_view(pending_).substr(0, size));
    pending_.erase(0, size);
    return status_.ok();
  }

  const int descriptor_;
  const char* name_;
  Mutex mutex_;
  std::string pending_ GUARDED_BY(mutex_);
  Status status_ GUARDED_BY(mutex_);
};

// Never destroyed, since the streams are flushed at exit.
LineBuffer& OutputBuffer() {
  static auto* const buffer = new LineBuffer(STDOUT_FILENO, "standard output");
  return *buffer;
}

// C1, Unicode's bidirectional controls, and its line and paragraph separators.
bool IsWideControl(int32_t code) {
  return (code >= 0x80 && code <= 0x9F) || code == 0x061C || code == 0x200E || code == 0x200F ||
         (code >= 0x2028 && code <= 0x202E) || (code >= 0x2066 && code <= 0x2069);
}

std::string SpellOut(std::string_view text, std::string_view line_feed) {
  std::string printable;
  while (!text.empty()) {
    const auto lead = static_cast<uint8_t>(text[0]);
    const auto [code, bytes] = FirstCharacter(text);
    if (lead == '\n') {
      printable += line_feed;
    } else if (code < 0x20 || code == 0x7F) {
      printable += std::format("\\x{:02x}", lead);
    } else if (IsWideControl(code)) {
      printable += std::format("\\u{:04x}", code);
    } else {
      printable += text.substr(0, bytes);
    }
    text.remove_prefix(bytes);
  }
  return printable;
}

}  // namespace

void TakeOverStandardStreams() {
  // A closed stream's descriptor would go to a file of the table, and with it our messages.
  for (const int descriptor : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (fcntl(descriptor, F_GETFD) < 0) open("/dev/null", O_PATH);
  }
  // Not SIG_IGN, which the programs that we start would inherit.
  std::ignore = std::signal(SIGPIPE, [](int) {});
  static auto* const errors = new LineBuffer(STDERR_FILENO, "standard error");
  std::cout.rdbuf(&OutputBuffer());
  std::cerr.rdbuf(errors);
  std::cerr.unsetf(std::ios::unitbuf);
  std::cerr.tie(nullptr);
}

Status WriteBytes(int descriptor, std::string_view name, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t written = write(descriptor, bytes.data(), bytes.size());
    const int error = errno;
    if (written >= 0) {
      bytes.remove_prefix(written);
    } else if (error == EAGAIN) {  // Whoever shares the descriptor has made it non-blocking.
      pollfd writable{.fd = descriptor, .events = POLLOUT};
      poll(&writable, 1, -1);
    } else if (error != EINTR) {
      return IOErrorFromErrno(error, "cannot write ", name, ": ",
                              std::generic_category().message(error));
    }
  }
  return Status::OK();
}

Status WriteText(int descriptor, std::string_view name, std::string_view text) {
  if (isatty(descriptor) == 0) return WriteBytes(descriptor, name, text);
  const MutexLock lock(screen_mutex);
  DrawStatusLine("");
  return WriteBytes(descriptor, name, PrintableLines(text));
}

bool IsClosedPipe(const Status& status) { return ErrnoFromStatus(status) == EPIPE; }

Status FlushOutput() {
  std::cout.flush();
  return OutputBuffer().status();
}

void ShowStatusLine(std::string_view line) {
  const MutexLock lock(screen_mutex);
  DrawStatusLine(line);
}

std::string Printable(std::string_view text) { return SpellOut(text, "\\n"); }

std::string PrintableLines(std::string_view text) { return SpellOut(text, "\n"); }

size_t DisplayWidth(std::string_view text) {
  if (IsAscii(text)) return text.size();
  size_t width = 0;
  while (!text.empty()) {
    const auto [code, bytes] = FirstCharacter(text);
    width += code < 0 ? 1 : utf8proc_charwidth(code);
    text.remove_prefix(bytes);
  }
  return width;
}

}  // namespace weir::cli
