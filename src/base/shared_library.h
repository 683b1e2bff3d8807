#pragma once

#include <string>

#include "base/errors.h"

namespace weir::inline base {

// A client library that only some commands need, and that would slow the start of all others. It is
// looked for where the program's own libraries are, and stays loaded.
class SharedLibrary {
 public:
  // `soname` is such as libpq.so.5. What fails is thrown.
  explicit SharedLibrary(const std::string& soname);

  template <typename Function>
  Function* Find(const char* name) const {
    return reinterpret_cast<Function*>(FindSymbol(name));
  }

 private:
  void* FindSymbol(const char* name) const;

  void* handle_;
};

// Declares a member that points to the function of that name, in a struct whose first member is a
// SharedLibrary called `library`.
// NOLINTNEXTLINE(bugprone-macro-parentheses)
#define WEIR_IMPORT(name) decltype(::name)* name = library.Find<decltype(::name)>(#name)

}  // namespace weir::inline base
