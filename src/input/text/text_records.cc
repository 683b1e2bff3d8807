#include "input/text/text_records.h"

namespace weir::input {

void TextWarnings::Add(const std::string& topic, std::string message) {
  constexpr size_t kMostWarnings = 20;
  const MutexLock lock(mutex_);
  if (by_topic_.size() < kMostWarnings) by_topic_.emplace(topic, std::move(message));
}

std::vector<std::string> TextWarnings::Take() {
  const MutexLock lock(mutex_);
  std::vector<std::string> messages;
  for (auto& [topic, message] : std::exchange(by_topic_, {}))
    messages.push_back(std::move(message));
  return messages;
}

}  // namespace weir::input
