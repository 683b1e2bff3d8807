#pragma once

#include <chrono>
#include <optional>
#include <string>

namespace weir::inline storage {

// Paces the attempts at one request to an object store, and ends them.
class Backoff {
 public:
  // With one more attempt, this is still less than half of the default lease of a lock.
  static constexpr std::chrono::seconds kMostTime{100};

  // Why an attempt is worth making again.
  struct Setback {
    bool is_throttled = false;
    std::optional<std::chrono::seconds> retry_after;  // If the store has said.
  };

  // Without `most_attempts`, a request that is throttled is tried for all of kMostTime, since a
  // store takes that long to adapt to a higher rate. Other setbacks get a few attempts.
  explicit Backoff(std::optional<int> most_attempts) : most_attempts_(most_attempts) {}

  // Call it after each failed attempt. It waits, or returns false if there is to be no other. After
  // a request to stop it still allows a few for a moment, since the caller may be cleaning up.
  bool Wait(const Setback& setback);

  // Such as "3 attempts in 1 s".
  std::string Describe() const;

 private:
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  std::optional<int> most_attempts_;
  int attempts_ = 0;
  int throttled_attempts_ = 0;
};

}  // namespace weir::inline storage
