#pragma once

#include <algorithm>
#include <string>
#include <string_view>
#include <vector>

#include "base/errors.h"

namespace weir::sql {

constexpr size_t kMaxSqlBytes = 1 << 20;
constexpr int kMaxNesting = 100;

// A query has more keywords than a filter.
enum class Dialect : uint8_t { kFilter, kQuery };

struct Token {
  enum Kind : uint8_t {
    kWord,  // A keyword or a name.
    kQuotedName,
    kString,
    kNumber,
    kSymbol,
    kEnd,
  };
  Kind kind = kEnd;
  std::string text;  // Without quotes.
  size_t offset = 0;
  size_t end = 0;
};

// The tokens of some SQL, which must outlive it, and a place among them.
class Tokens {
 public:
  static Result<Tokens> Of(std::string_view sql, Dialect dialect);

  std::string_view sql() const { return sql_; }
  Dialect dialect() const { return dialect_; }

  // Past the last, they are kEnd.
  const Token& Peek(size_t ahead = 0) const { return all_[std::min(at_ + ahead, all_.size() - 1)]; }
  const Token& Pop() { return all_[std::min(at_++, all_.size() - 1)]; }
  // Where the last one that was taken ends.
  size_t end_of_taken() const { return at_ == 0 ? 0 : all_[std::min(at_, all_.size()) - 1].end; }

  // These look for a symbol, or a keyword in any case.
  bool Has(std::string_view text, size_t ahead = 0) const;
  bool Take(std::string_view text);
  Status Require(std::string_view text, std::string_view what);

  // Whether the next is a name: in quotes, or no keyword that SQL has in a name's place.
  bool HasName() const;

  Status Expected(std::string_view what) const;
  Status Fail(std::string_view message) const;

  // Call them around whatever may hold another of its kind.
  Status Enter();
  void Leave() { --depth_; }

 private:
  std::string_view sql_;
  Dialect dialect_ = Dialect::kFilter;
  std::vector<Token> all_;
  size_t at_ = 0;
  int depth_ = 0;
};

// Bad input, with the place of the byte `offset` in `sql`.
Status ErrorAt(std::string_view sql, size_t offset, std::string_view message);

}  // namespace weir::sql
