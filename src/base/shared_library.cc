#include "base/shared_library.h"

#include <dlfcn.h>

namespace weir::inline base {
namespace {

void* CheckLoaded(void* found) {
  // NOLINTNEXTLINE(concurrency-mt-unsafe): glibc keeps the message for each thread.
  if (found == nullptr) OrThrow(Status::IOError("cannot load a client library: ", dlerror()));
  return found;
}

}  // namespace

SharedLibrary::SharedLibrary(const std::string& soname)
    : handle_(CheckLoaded(dlopen((WEIR_LIBRARY_PREFIX + soname).c_str(), RTLD_NOW | RTLD_LOCAL))) {}

void* SharedLibrary::FindSymbol(const char* name) const {
  return CheckLoaded(dlsym(handle_, name));
}

}  // namespace weir::inline base
