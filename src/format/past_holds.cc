#include "format/past_holds.h"

#include <algorithm>

#include "format/instant_time.h"

namespace weir {
namespace {

// Each file holds an instant.
constexpr const char* kHoldsFolder = ".hoodie/weir/holds/v1";
constexpr std::chrono::minutes kHoldRenewal(10);

}  // namespace

Status HoldPast(const Context& context, const std::string& holder, const std::string& since) {
  return context.storage->Put(JoinPath(kHoldsFolder, holder), since);
}

Status RenewHold(const Context& context, const std::string& holder, const std::string& since) {
  ARROW_ASSIGN_OR_RAISE(const std::vector<FileEntry> holds, context.storage->List(kHoldsFolder));
  const auto own = std::ranges::find(holds, holder, &FileEntry::name);
  const bool is_fresh = own != holds.end() && own->modified + kHoldRenewal > context.clock->Now();
  return is_fresh ? Status::OK() : HoldPast(context, holder, since);
}

Status ReleaseHold(Storage& storage, const std::string& holder) {
  return storage.Delete({JoinPath(kHoldsFolder, holder)});
}

Result<std::string> EarliestHold(const Context& context, std::chrono::hours life) {
  ARROW_ASSIGN_OR_RAISE(const std::vector<FileEntry> holds, context.storage->List(kHoldsFolder));
  std::string earliest;
  for (const FileEntry& hold : holds) {
    if (hold.is_folder || hold.modified + life <= context.clock->Now()) continue;
    const Result<std::string> since =
        ReadWholeFile(*context.storage, JoinPath(kHoldsFolder, hold.name));
    if (Is(ErrorKind::kNotFound, since.status())) continue;
    ARROW_RETURN_NOT_OK(since);
    if (!IsInstantTime(*since)) return std::string(kEarliestTime);  // It may need any of the past.
    if (earliest.empty() || *since < earliest) earliest = *since;
  }
  return earliest;
}

}  // namespace weir
