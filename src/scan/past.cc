#include "scan/past.h"

namespace weir::scan {
namespace {

const std::string& TimeOf(const hudi::History::Write& write) { return write.instant.time; }
const std::string& CompletionOf(const hudi::History::Write& write) {
  return write.instant.completion_time;
}

}  // namespace

Past::Past(Snapshot latest, std::string since, hudi::History history)
    : latest_(std::move(latest)), since_(std::move(since)), history_(std::move(history)) {
  auto order = std::make_shared<hudi::WriteOrder>();
  for (const hudi::History::Write& write : history_.writes)
    order->emplace(TimeOf(write), order->size());
  order_ = std::move(order);
  auto replaced = std::make_shared<Snapshot::Replaced>(*latest_.replaced);
  replaced->merge(history_.replaced);
  latest_.replaced = std::move(replaced);
  latest_.pending_compactions.clear();  // They matter only to writers.
}

Result<Past> Past::Load(const Context& context, Snapshot latest, const std::string& since,
                        bool with_commits, const std::string& commits_until) {
  ARROW_ASSIGN_OR_RAISE(hudi::History history,
                        hudi::History::Load(context, latest.config, latest.timeline, since,
                                            with_commits, commits_until));
  return Past(std::move(latest), since, std::move(history));
}

Result<Snapshot> Past::AsOf(const Context& context, Snapshot latest, const std::string& time) {
  ARROW_ASSIGN_OR_RAISE(hudi::History history,
                        hudi::History::Load(context, latest.config, latest.timeline, time,
                                            /*with_commits=*/false));
  std::string moment = time;
  if (!latest.config.records_completion_times()) {
    // A copy loses its completion times, which are those of files. So go by the start, like Hudi.
    std::erase_if(history.writes,
                  [&](const hudi::History::Write& write) { return TimeOf(write) <= time; });
  } else if (const auto own = std::ranges::find(history.writes, time, TimeOf);
             own != history.writes.end()) {
    moment = CompletionOf(*own);
    history.writes.erase(history.writes.begin(), own + 1);
  }
  const bool is_latest = history.writes.empty();
  Snapshot then = Past(std::move(latest), moment, std::move(history)).After(0);
  if (!is_latest) ARROW_RETURN_NOT_OK(then.LoadSchema(context));
  return then;
}

size_t Past::CountUpTo(const std::string& time) const {
  return std::ranges::upper_bound(history_.writes, time, {}, CompletionOf) -
         history_.writes.begin();
}

Snapshot Past::After(size_t count) const {
  Snapshot then = latest_;
  if (count == history_.writes.size()) return then;
  then.timeline = latest_.timeline.Without(
      order_, count, count == 0 ? since_ : CompletionOf(history_.writes[count - 1]));
  then.cleaned = history_.cleaned;
  then.inventories = std::make_shared<Snapshot::Inventories>();
  return then;
}

}  // namespace weir::scan
