#include "input/text/decoded_text.h"

#include <arrow/io/interfaces.h>
#include <iconv.h>

#include <array>
#include <bit>

#include "base/text.h"

namespace weir::input {
namespace {

using namespace std::string_view_literals;

constexpr const char* kUtf8 = "UTF-8";

}  // namespace

Status NotUtf8() {
  return InvalidInput("it is not UTF-8; name the file's encoding, as in ",
                      Option("encoding", "windows-1252"));
}

Status DecodedText::OpenConverter() {
  if (encoding_.empty() || ToLower(encoding_) == "utf-8" || ToLower(encoding_) == "utf8")
    return Status::OK();
  iconv_t converter = iconv_open(kUtf8, encoding_.c_str());
  if (std::bit_cast<intptr_t>(converter) == -1 || encoding_.find('/') != std::string::npos) {
    return InvalidInput("there is no encoding ", Quoted(encoding_), "; give ", Option("encoding"),
                        " a name such as windows-1251 or shift_jis");
  }
  converter_ = std::shared_ptr<void>(converter, [](void* open) { iconv_close(open); });
  return Status::OK();
}

Status DecodedText::Begin(ByteBuffer& out, size_t start) {
  constexpr std::array<std::pair<std::string_view, const char*>, 5> kMarks = {
      {{kByteOrderMark, kUtf8},
       {"\xFF\xFE\0\0"sv, "UTF-32LE"},
       {"\0\0\xFE\xFF"sv, "UTF-32BE"},
       {"\xFF\xFE", "UTF-16LE"},
       {"\xFE\xFF", "UTF-16BE"}}};
  const std::string_view head = out.view().substr(start);
  for (const auto& [mark, encoding] : kMarks) {
    if (!head.starts_with(mark)) continue;
    encoding_ = encoding;
    std::memmove(out.data() + start, head.substr(mark.size()).data(), head.size() - mark.size());
    out.Truncate(out.size() - mark.size());
    return OpenConverter();
  }
  return OpenConverter();
}

Status DecodedText::Convert(ByteBuffer& out, size_t start, bool is_last) {
  constexpr size_t kStepBytes = 64 << 10;
  ByteBuffer encoded(pool_);
  encoded.Append(out.view().substr(start));
  out.Truncate(start);
  char* from = reinterpret_cast<char*>(encoded.data());
  for (size_t left = encoded.size(); left > 0;) {
    char* to = reinterpret_cast<char*>(out.Reserve(kStepBytes));
    size_t room = kStepBytes;
    const bool is_done =
        iconv(converter_.get(), &from, &left, &to, &room) != static_cast<size_t>(-1);
    const int reason = errno;
    out.Advance(kStepBytes - room);
    if (is_done || reason == E2BIG) continue;
    if (reason != EINVAL || is_last)
      return InvalidInput("it is not ", encoding_,
                          " here; is it cut short, or does it need another ", Option("encoding"),
                          "?");
    unfinished_.assign(from, left);
    break;
  }
  return Status::OK();
}

Result<bool> DecodedText::ReadInto(ByteBuffer& out, size_t size) {
  const size_t start = out.size();
  out.Append(std::exchange(unfinished_, {}));
  ARROW_ASSIGN_OR_RAISE(const int64_t read,
                        bytes_->Read(static_cast<int64_t>(size), out.Reserve(size)));
  out.Advance(read);
  const bool is_last = std::cmp_less(read, size);
  if (!std::exchange(has_begun_, true)) ARROW_RETURN_NOT_OK(Begin(out, start));
  if (converter_ != nullptr) ARROW_RETURN_NOT_OK(Convert(out, start, is_last));
  return !is_last;
}

}  // namespace weir::input
