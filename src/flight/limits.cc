#include "flight/limits.h"

#include "base/text.h"
#include "memory/budget.h"

namespace weir::flight {
namespace {

constexpr int64_t kLeastServerBytes = 256 * kMiB;
constexpr int64_t kLeastPoolBytes = 16 * kMiB;
constexpr int64_t kLeastMessageBytes = 32 * kKiB;

std::optional<int64_t> ParseMilliseconds(std::string_view text) {
  const auto time = ParseDuration(text);
  return time ? std::optional(time->count()) : std::nullopt;
}

class ServerSettings {
 public:
  explicit ServerSettings(std::map<std::string, std::string>& all) : all_(all) {}

  Status Size(const std::string& key, int64_t least, int64_t most, int64_t& target) {
    return Take(key, ParseByteSize, least, most, target,
                Concat("a size from ", ByteSize(least), " to ", ByteSize(most)));
  }

  Status Count(const std::string& key, int64_t most, int64_t& target) {
    return Take(key, ParseNumber<int64_t>, 1, most, target, Concat("a number from 1 to ", most));
  }

  Status Time(const std::string& key, int64_t least, Milliseconds& target) {
    constexpr int64_t kDay = 86'400'000;
    int64_t count = target.count();
    ARROW_RETURN_NOT_OK(
        Take(key, ParseMilliseconds, least, kDay, count,
             Concat("a time from ", least, "ms to 24h, with its unit: ms, s, m or h")));
    target = Milliseconds(count);
    return Status::OK();
  }

  Status Flag(const std::string& key, bool& target) {
    const auto parse = [](std::string_view text) {
      return text == "true" ? 1 : text == "false" ? 0 : -1;
    };
    int64_t value = target ? 1 : 0;
    ARROW_RETURN_NOT_OK(Take(key, parse, 0, 1, value, "true or false"));
    target = value == 1;
    return Status::OK();
  }

  Status CheckNoOthers() const {
    for (const auto& [key, value] : all_) {
      if (key.find(".flight.") != std::string::npos)
        return InvalidInput("the server has no option ", Quoted(key), "; it has ",
                            Join(known_, ", "));
    }
    return Status::OK();
  }

 private:
  Status Take(const std::string& key,
              const std::function<std::optional<int64_t>(std::string_view)>& parse, int64_t least,
              int64_t most, int64_t& target, const std::string& wanted) {
    known_.push_back(key);
    const auto given = all_.extract(key);
    if (given.empty()) return Status::OK();
    const std::optional<int64_t> value = parse(given.mapped());
    if (!value || *value < least || *value > most)
      return InvalidInput(key, " must be ", wanted, ", not ", Quoted(given.mapped()));
    target = *value;
    return Status::OK();
  }

  std::map<std::string, std::string>& all_;
  std::vector<std::string> known_;
};

}  // namespace

Result<Limits> Limits::Take(std::map<std::string, std::string>& settings, int64_t budget_bytes,
                            int threads) {
  if (budget_bytes < kLeastServerBytes)
    return InvalidInput("the server needs --memory 256M or more, and has ", ByteSize(budget_bytes));
  if (budget_bytes == kUnlimitedMemory)
    budget_bytes = std::max(UsableMemoryBytes() / 2, kLeastServerBytes);
  Limits limits{.pool_bytes = budget_bytes / 4, .scan_bytes = budget_bytes / 5, .threads = threads};
  ServerSettings given(settings);
  ARROW_RETURN_NOT_OK(given.Size("arrow.flight.channel.outbound_buffer_threshold", 1, 1024 * kGiB,
                                 limits.outbound_threshold));
  ARROW_RETURN_NOT_OK(given.Time("arrow.flight.channel.ready_timeout", 100, limits.ready_timeout));
  ARROW_RETURN_NOT_OK(given.Size("native.allocator.pool.flight.max", kLeastPoolBytes,
                                 budget_bytes / 4, limits.pool_bytes));
  ARROW_RETURN_NOT_OK(given.Count(
      "weir.flight.max_streams",
      std::min<int64_t>(limits.pool_bytes / 2 / kLeastMessageBytes, 4096), limits.most_streams));
  ARROW_RETURN_NOT_OK(given.Time("weir.flight.drain_timeout", 0, limits.drain_timeout));
  ARROW_RETURN_NOT_OK(given.Flag("weir.flight.require_end_marker", limits.requires_end_marker));
  ARROW_RETURN_NOT_OK(given.CheckNoOthers());
  return limits;
}

// There is room for two streams at full speed, and a chunk is at most a sixteenth of the pool.
WorkSizes Limits::scan_sizes() const {
  return WorkSizes::OfShare(std::clamp(scan_bytes / 2 / threads, 32 * kMiB, 2 * pool_bytes));
}

}  // namespace weir::flight
