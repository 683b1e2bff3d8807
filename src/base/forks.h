#pragma once

#include <atomic>
#include <cstdint>
#include <memory>

// A forked child has only the thread that forked, so whatever the others held stays held. It
// therefore leaves its parent's shared objects alone, and makes its own.
namespace weir::inline base {

// A number that differs between a process and its child.
uint64_t ForkCount();

// What `make`, which gives a unique_ptr, has made for this process. There is one for each lambda,
// and it is never destroyed.
template <typename Make>
auto& OnePerProcess(const Make& make) {
  struct Made {
    uint64_t forks;
    decltype(make()) object;
  };
  static std::atomic<Made*> latest = nullptr;
  for (Made* seen = latest;;) {
    if (seen != nullptr && seen->forks == ForkCount()) return *seen->object;
    auto fresh = std::make_unique<Made>(ForkCount(), make());
    if (latest.compare_exchange_strong(seen, fresh.get())) return *fresh.release()->object;
  }
}

// The process's one T.
template <typename T>
T& OnePerProcess() {
  return OnePerProcess([] { return std::make_unique<T>(); });
}

}  // namespace weir::inline base
