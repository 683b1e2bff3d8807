#include "base/errors.h"

#include <parquet/exception.h>

#include <cerrno>
#include <cstdio>

#include "base/arrow_internal.h"

namespace weir::inline base {
namespace {

class ErrorDetail : public arrow::StatusDetail {
 public:
  explicit ErrorDetail(ErrorKind kind, std::optional<int64_t> row = {}, int code = 0)
      : kind_(kind), row_(row), code_(code) {}

  const char* type_id() const override { return "weir::ErrorDetail"; }
  std::string ToString() const override { return "reported by Weir"; }

  ErrorKind kind() const { return kind_; }
  std::optional<int64_t> row() const { return row_; }
  int code() const { return code_; }

 private:
  ErrorKind kind_;
  std::optional<int64_t> row_;
  int code_;
};

const ErrorDetail* DetailOf(const Status& status) {
  return dynamic_cast<const ErrorDetail*>(status.detail().get());
}

arrow::StatusCode CodeFor(ErrorKind kind) {
  if (kind == ErrorKind::kInvalidInput) return arrow::StatusCode::Invalid;
  if (kind == ErrorKind::kUnsupported) return arrow::StatusCode::NotImplemented;
  return arrow::StatusCode::IOError;
}

}  // namespace

Status MakeError(ErrorKind kind, std::string message) {
  return {CodeFor(kind), std::move(message), std::make_shared<ErrorDetail>(kind)};
}

Status At(std::string_view where, const Status& status) {
  return status.ok() ? status : status.WithMessage(where, ": ", status.message());
}

Status Blame(ErrorKind kind, const Status& status) {
  if (status.ok() || DetailOf(status) != nullptr || status.IsOutOfMemory() ||
      status.IsCancelled() || ErrnoFromStatus(status) != 0) {
    return status;
  }
  return MakeError(kind, status.message());
}

Status RowError(int64_t row, std::string message) {
  return {arrow::StatusCode::Invalid, std::move(message),
          std::make_shared<ErrorDetail>(ErrorKind::kInvalidInput, row)};
}

std::optional<int64_t> FailedRow(const Status& status) {
  const ErrorDetail* detail = DetailOf(status);
  return detail != nullptr ? detail->row() : std::nullopt;
}

Status ErrnoError(int code, std::string message) {
  const ErrorKind kind = code == ENOENT ? ErrorKind::kNotFound : ErrorKind::kSystem;
  return {CodeFor(kind), std::move(message),
          std::make_shared<ErrorDetail>(kind, std::nullopt, code)};
}

int ErrnoOf(const Status& status) {
  const ErrorDetail* detail = DetailOf(status);
  return detail != nullptr ? detail->code() : 0;
}

// This type also passes through Parquet's code with its status whole.
void OrThrow(const Status& status) {
  if (!status.ok()) throw parquet::ParquetStatusException(status);
}

Status StatusOfCurrentException() {
  try {
    throw;
  } catch (const parquet::ParquetStatusException& error) {
    return error.status();
  } catch (const std::bad_alloc&) {
    return Status::OutOfMemory("out of memory");
  } catch (const std::exception& error) {
    return Status::UnknownError(error.what());
  } catch (...) {
    return Status::UnknownError("unknown exception");
  }
}

void FailAssertion(const char* condition, const char* file, int line) {
  std::fprintf(stderr, "%s:%d: assertion failed: %s\n", file, line, condition);
  std::abort();
}

}  // namespace weir::inline base

weir::ErrorKind weir::KindOf(const Status& status) {
  const ErrorDetail* detail = DetailOf(status);
  return detail != nullptr ? detail->kind() : ErrorKind::kSystem;
}
