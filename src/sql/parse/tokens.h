#pragma once

#include <algorithm>
#include <string>
#include <string_view>
#include <vector>

#include "base/errors.h"

namespace weir::sql {

constexpr size_t kMaxSqlBytes = 1 << 20;
constexpr int kMaxNesting = 100;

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

// The tokens of some SQL, which must outlive it, and a place among them. Bad SQL is thrown.
class Tokens {
 public:
  static Result<Tokens> Of(std::string_view sql);

  std::string_view sql() const { return sql_; }

  // Past the last token, both give one of the kind kEnd.
  const Token& Peek(size_t ahead = 0) const { return all_[std::min(at_ + ahead, all_.size() - 1)]; }
  const Token& Pop() { return all_[std::min(at_++, all_.size() - 1)]; }
  // The last one that was taken, of which there must be one.
  const Token& Previous() const { return all_[std::min(at_, all_.size()) - 1]; }
  size_t end_of_taken() const { return at_ == 0 ? 0 : Previous().end; }

  // Has, Take and Require look for a symbol, or a keyword in any case.
  bool Has(std::string_view text, size_t ahead = 0) const;
  bool Take(std::string_view text);
  void Require(std::string_view text, std::string_view what);

  // Whether the next is a name: in quotes, or no keyword that SQL has in a name's place.
  bool HasName(size_t ahead = 0) const;
  // Whether the next can start a column. A word of a query's clauses can, as in `end > 5`, unless
  // what follows it is a name, a value or a bracket.
  bool HasColumn() const;

  [[noreturn]] void FailAt(size_t offset, std::string_view message) const;
  [[noreturn]] void Fail(std::string_view message) const { FailAt(Peek().offset, message); }
  [[noreturn]] void Expected(std::string_view what) const { Fail(Concat("expected ", what)); }

  // Call Enter and Leave around whatever may hold another of its kind.
  void Enter();
  void Leave() { --depth_; }

 private:
  std::string_view sql_;
  std::vector<Token> all_;
  size_t at_ = 0;
  int depth_ = 0;
};

// Bad input, with the place of the byte `offset` in `sql`.
Status ErrorAt(std::string_view sql, size_t offset, std::string_view message);

}  // namespace weir::sql
