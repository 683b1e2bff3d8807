#pragma once

#include <arrow/result.h>
#include <arrow/status.h>

#include <exception>
#include <optional>
#include <sstream>
#include <string>
#include <string_view>

#include "base/remedy.h"
#include "weir/error.h"

// States an invariant. The debug, sanitizer and fuzzer builds check it. Bad input never breaks one.
#ifdef WEIR_ASSERTIONS
#define WEIR_ASSERT(condition) \
  ((condition) ? void() : ::weir::FailAssertion(#condition, __FILE__, __LINE__))
#else
#define WEIR_ASSERT(condition) static_cast<void>(sizeof(!(condition)))
#endif

namespace weir::inline base {

using arrow::Result;
using arrow::Status;

Status MakeError(ErrorKind kind, std::string message);

// Streams `parts` into one string.
template <typename... Parts>
std::string Concat(const Parts&... parts) {
  static_assert((!std::is_floating_point_v<Parts> && ...), "choose its digits with std::format");
  std::ostringstream text;
  ((text << parts), ...);
  return std::move(text).str();
}

template <typename... Parts>
Status InvalidInput(const Parts&... parts) {
  return MakeError(ErrorKind::kInvalidInput, Concat(parts...));
}

template <typename... Parts>
Status Unsupported(const Parts&... parts) {
  return MakeError(ErrorKind::kUnsupported, Concat(parts...));
}

template <typename... Parts>
Status Corrupt(const Parts&... parts) {
  return MakeError(ErrorKind::kCorrupt, Concat(parts...));
}

template <typename... Parts>
Status Conflict(const Parts&... parts) {
  return MakeError(ErrorKind::kConflict, Concat(parts...));
}

inline bool Is(ErrorKind kind, const Status& status) {
  return !status.ok() && KindOf(status) == kind;
}

// Puts "where: " before the message of a failure, and keeps its kind.
Status At(std::string_view where, const Status& status);

template <typename T>
Result<T> At(std::string_view where, Result<T> result) {
  if (result.ok()) return result;
  return At(where, result.status());
}

// Gives `kind` to a failure of Arrow or Parquet, which cannot tell whose fault bad bytes are.
// Failures that have a kind already, and those of the system, keep theirs.
Status Blame(ErrorKind kind, const Status& status);

// For what went wrong while decoding the bytes of the named file.
template <typename T>
Result<T> InTableFile(std::string_view file, Result<T> result) {
  if (result.ok()) return result;
  return At(file, Blame(ErrorKind::kCorrupt, result.status()));
}

template <typename T>
Result<T> InInputFile(std::string_view file, Result<T> result) {
  if (result.ok()) return result;
  return At(file, Blame(ErrorKind::kInvalidInput, result.status()));
}

// Bad input in one row of a batch. The code that knows which file the batch came from recovers
// the row with FailedRow, and adds the place.
Status RowError(int64_t row, std::string message);
std::optional<int64_t> FailedRow(const Status& status);

// A failed system call, of which ErrnoOf gives the `code` back. That is 0 for other failures.
Status ErrnoError(int code, std::string message);
int ErrnoOf(const Status& status);

// For code that cannot return a Status, such as an allocator. Guarded turns it back into one.
void OrThrow(const Status& status);

template <typename T>
T OrThrow(Result<T> result) {
  OrThrow(result.status());
  return std::move(result).ValueUnsafe();
}

// Must be called from a catch block.
Status StatusOfCurrentException();

// Runs `body`, which returns a Status or Result, and turns what it throws into a failure.
template <typename Body>
auto Guarded(const Body& body) -> decltype(body()) {
  try {
    return body();
  } catch (...) {
    return StatusOfCurrentException();
  }
}

[[noreturn]] void FailAssertion(const char* condition, const char* file, int line);

}  // namespace weir::inline base
