#include "input/bad_rows.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <nlohmann/json.hpp>

#include "base/interrupt.h"
#include "base/local_path.h"
#include "base/log.h"
#include "base/text.h"

namespace weir::input {
namespace {

Status CannotSetAside(const std::string& path) {
  return Status::IOError("cannot write bad rows to ", path, ": ",
                         std::generic_category().message(errno));
}

void AddBytes(const char* name, const char* name_of_base64, std::string_view bytes,
              nlohmann::ordered_json& entry) {
  entry[name] = bytes;
  if (!IsUtf8(bytes)) entry[name_of_base64] = Base64Encode(bytes);
}

nlohmann::ordered_json EntryOf(const BadRow& row) {
  if (!row.number.is_of_message()) {
    nlohmann::ordered_json entry = {
        {"file", row.file}, {row.unit, row.number.value}, {"reason", row.reason}};
    AddBytes("text", "base64", row.text, entry);
    return entry;
  }
  const Message message = Message::Parse(row.text);
  nlohmann::ordered_json entry = {{"topic", row.file},        {"partition", message.partition},
                                  {"offset", message.offset}, {"reason", row.reason},
                                  {"key", nullptr},           {"text", nullptr}};
  if (message.key) AddBytes("key", "key_base64", *message.key, entry);
  if (message.value) AddBytes("text", "base64", *message.value, entry);
  return entry;
}

}  // namespace

std::string BadRow::place() const {
  return number.is_of_message() ? Message::Parse(text).PlaceIn(file)
                                : Concat(file, ", ", unit, " ", number.value);
}

BadRows::BadRows(const std::string& path) : path_(OrThrow(LocalPath(path))) {}

Status BadRows::Add(const BadRow& row) {
  constexpr size_t kMostUnwrittenBytes = 64 << 10;
  const std::string line =
      EntryOf(row).dump(-1, ' ', /*ensure_ascii=*/true, nlohmann::json::error_handler_t::replace);
  const MutexLock lock(mutex_);
  if (count_++ == 0) example_ = Concat(row.place(), ": ", row.reason);
  unwritten_.append(line).push_back('\n');
  return unwritten_.size() > kMostUnwrittenBytes ? Flush() : Status::OK();
}

Status BadRows::Flush() {
  if (file_.closed()) {
    file_ = FileDescriptor(open(path_.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666));
    if (file_.closed()) return CannotSetAside(path_);
  }
  if (struct stat file{}; start_ < 0 && fstat(file_.fd(), &file) == 0 && S_ISREG(file.st_mode)) {
    // Writes that share the file take turns, or one that fails would cut off another's rows too.
    while (flock(file_.fd(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK)
      ARROW_RETURN_NOT_OK(Pause(std::chrono::milliseconds(20)));
    start_ = lseek(file_.fd(), 0, SEEK_END);
  }
  const std::string text = std::exchange(unwritten_, {});
  const auto* bytes = reinterpret_cast<const uint8_t*>(text.data());
  return FileWrite(file_.fd(), bytes, std::ssize(text)).ok() ? Status::OK() : CannotSetAside(path_);
}

Status BadRows::MakeDurable() {
  const MutexLock lock(mutex_);
  if (count_ == 0) return Status::OK();
  ARROW_RETURN_NOT_OK(Flush());
  // A pipe or a terminal cannot be synced.
  return fsync(file_.fd()) == 0 || errno == EINVAL ? Status::OK() : CannotSetAside(path_);
}

void BadRows::Settle(Result<WriteResult>& write) {
  if (write.ok() ? write->repeated : !Is(ErrorKind::kCommitUnknown, write.status())) return;
  const MutexLock lock(mutex_);
  start_ = -1;
  if (!write.ok() || count_ == 0) return;
  write->bad_rows = count_;
  Log(LogLevel::kWarning, Concat(count_, count_ == 1 ? " bad row is" : " bad rows are",
                                 " set aside in ", path_, "; for one, ", example_));
}

void BadRows::Discard() {
  const MutexLock lock(mutex_);
  if (start_ >= 0) std::ignore = ftruncate(file_.fd(), std::exchange(start_, -1));
  if (!file_.closed()) flock(file_.fd(), LOCK_UN);
  unwritten_.clear();
  count_ = 0;
}

Status RejectRow(BadRows* bad_rows, const BadRow& row) {
  return bad_rows != nullptr ? bad_rows->Add(row) : InvalidInput(row.place(), ": ", row.reason);
}

}  // namespace weir::input
