#include "state/past_holds.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "hudi/timeline/instant_time.h"

namespace weir::state {
namespace {

constexpr const char* kHoldsFolder = ".hoodie/weir/holds/v1";
constexpr int kHoldVersion = 2;  // A file of version 1 is an instant alone.
constexpr std::chrono::minutes kHoldRenewal(10);

std::string TextOfHold(const PastHold& hold) {
  const nlohmann::json record = {
      {"version", kHoldVersion}, {"since", hold.since}, {"view", hold.view}};
  return record.dump(-1, ' ', /*ensure_ascii=*/false, nlohmann::json::error_handler_t::replace);
}

// One that is damaged, or of a later version, may need any of the past.
PastHold ParseHold(const std::string& holder, const std::string& text) {
  if (hudi::IsInstantTime(text)) return {holder, text};
  try {
    const auto record = nlohmann::json::parse(text);
    PastHold hold{holder, record.at("since"), record.at("view")};
    if (record.at("version") == kHoldVersion && hudi::IsInstantTime(hold.since)) return hold;
    return {holder, hudi::kEarliestTime};
  } catch (const nlohmann::json::exception&) {
    return {holder, hudi::kEarliestTime};
  }
}

Result<std::vector<PastHold>> HoldsWrittenAfter(const Context& context, TimePoint time) {
  ARROW_ASSIGN_OR_RAISE(const std::vector<FileEntry> files, context.storage->List(kHoldsFolder));
  std::vector<PastHold> holds;
  for (const FileEntry& file : files) {
    if (file.is_folder || file.modified <= time) continue;
    const Result<std::string> text =
        ReadWholeFile(*context.storage, JoinPath(kHoldsFolder, file.name));
    if (Is(ErrorKind::kNotFound, text.status())) continue;
    ARROW_RETURN_NOT_OK(text);
    holds.push_back(ParseHold(file.name, *text));
  }
  return holds;
}

}  // namespace

std::string PastHold::path() const { return JoinPath(kHoldsFolder, holder); }

Status HoldPast(const Context& context, const PastHold& hold) {
  return context.storage->Put(hold.path(), TextOfHold(hold));
}

Status RenewHold(const Context& context, const PastHold& hold) {
  ARROW_ASSIGN_OR_RAISE(const std::vector<FileEntry> files, context.storage->List(kHoldsFolder));
  const auto own = std::ranges::find(files, hold.holder, &FileEntry::name);
  const bool is_fresh = own != files.end() && own->size == std::ssize(TextOfHold(hold)) &&
                        own->modified + kHoldRenewal > context.clock->Now();
  return is_fresh ? Status::OK() : HoldPast(context, hold);
}

Status ReleaseHold(Storage& storage, const std::string& holder) {
  return storage.Delete({JoinPath(kHoldsFolder, holder)});
}

Result<std::vector<PastHold>> ListHolds(const Context& context) {
  return HoldsWrittenAfter(context, TimePoint::min());
}

Result<std::vector<PastHold>> LiveHolds(const Context& context, std::chrono::hours life) {
  return HoldsWrittenAfter(context, context.clock->Now() - life);
}

Result<std::string> EarliestHold(const Context& context, std::chrono::hours life) {
  ARROW_ASSIGN_OR_RAISE(const std::vector<PastHold> holds, LiveHolds(context, life));
  return holds.empty() ? "" : std::ranges::min(holds, {}, &PastHold::since).since;
}

}  // namespace weir::state
