#include "base/forks.h"

#include <pthread.h>

namespace weir::inline base {
namespace {

uint64_t fork_count = 0;
[[maybe_unused]] const int counts_forks = pthread_atfork(
    nullptr, nullptr, [] { ++fork_count; });  // NOLINT(bugprone-throwing-static-initialization)

}  // namespace

uint64_t ForkCount() { return fork_count; }

}  // namespace weir::inline base
