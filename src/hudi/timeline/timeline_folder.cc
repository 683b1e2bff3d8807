#include "hudi/timeline/timeline_folder.h"

#include <algorithm>
#include <atomic>
#include <deque>
#include <map>
#include <set>

#include "base/background.h"
#include "base/text.h"
#include "hudi/timeline/instant_time.h"
#include "storage/object/client.h"

namespace weir::hudi {
namespace {

// The times that the files of a page are named by.
struct PageTimes {
  TimePoint first;
  TimePoint last;

  // Empty if it has no instant, or the store does not list in order.
  static std::optional<PageTimes> Of(const ListingPage& page) {
    std::vector<std::string_view> times;
    for (const FileEntry& entry : page.entries) {
      const auto time = std::string_view(entry.name).substr(0, entry.name.find_first_of("._"));
      if (!entry.is_folder && IsInstantTime(time)) times.push_back(time);
    }
    if (times.empty() || !std::ranges::is_sorted(times)) return std::nullopt;
    const std::optional<TimePoint> first = TimeOfInstant(times.front(), TimeZone());
    const std::optional<TimePoint> last = TimeOfInstant(times.back(), TimeZone());
    return first && last ? std::optional(PageTimes{*first, *last}) : std::nullopt;
  }
};

// A store gives the place of the next page only with each page. But names start with times, so the
// last page tells where the next few are likely to start, and so does an earlier listing. Pages are
// asked for from those places, and then from wherever one has ended short of the next.
class GuessedPages {
 public:
  GuessedPages(Storage& storage, const std::string& folder) : storage_(storage), folder_(folder) {}

  // `first` is not the last page. Fails with kUnsupported if the store cannot list so.
  Result<std::vector<FileEntry>> ListFrom(ListingPage first) {
    constexpr int kMostGuesses = 32;
    const size_t page_size = first.entries.size();
    ARROW_RETURN_NOT_OK(Take("", std::move(first)));
    const auto [client, key] = storage_.InStore(JoinPath(folder_, "pages"));
    std::vector<std::string> known;
    if (client != nullptr) known = SplitList(client->cache().NoteOn(key));
    for (int guesses = 3;; guesses = std::min(5 * guesses, kMostGuesses)) {
      std::set<std::string> starts = NextStarts(known.empty() ? guesses : 0);
      if (starts.empty()) break;
      std::ranges::copy(std::exchange(known, {}), std::inserter(starts, starts.end()));
      ARROW_RETURN_NOT_OK(TakePages({starts.begin(), starts.end()}));
    }
    std::ranges::sort(entries_, {}, &FileEntry::name);
    entries_.erase(std::ranges::unique(entries_, {}, &FileEntry::name).begin(), entries_.end());
    // The pages are to overlap, so that they still join when the timeline has grown a little.
    const size_t step = std::max<size_t>(page_size * 9 / 10, 1);
    for (size_t i = page_size + step; i < entries_.size(); i += step)
      known.push_back(entries_[i].name);
    if (client != nullptr) client->cache().Note(key, Join(known, ","));
    return std::move(entries_);
  }

 private:
  // What a page covers after its start.
  struct Stretch {
    std::string end;  // The name of its last file. Empty if nothing follows it.
    PageTimes times;
  };

  // Empty once the pages have joined up to the last.
  std::set<std::string> NextStarts(int guesses) const {
    std::set<std::string> starts;
    const Stretch* furthest = nullptr;
    for (const auto& [start, stretch] : stretches_) {
      if (furthest != nullptr && start > furthest->end) starts.insert(furthest->end);
      if (stretch.end.empty()) return starts;
      if (furthest == nullptr || stretch.end > furthest->end) furthest = &stretch;
    }
    starts.insert(furthest->end);
    const auto [first, last] = furthest->times;
    for (int i = 1; i <= guesses; ++i) {
      const TimePoint ahead = last + ((last - first) * i * 3 / 4);
      starts.insert(std::max(furthest->end, FormatInstantTime(ahead, TimeZone())));
    }
    return starts;
  }

  Status TakePages(const std::vector<std::string>& starts) {
    constexpr size_t kMostAtOnce = 64;
    std::vector<ListingPage> pages(starts.size());
    std::atomic<size_t> next = 0;
    const auto ask = [&] {
      for (size_t i = next++; i < starts.size(); i = next++) {
        ARROW_ASSIGN_OR_RAISE(pages[i], storage_.ListPage({.folder = folder_, .after = starts[i]}));
      }
      return Status::OK();
    };
    std::deque<Background> requests;
    while (requests.size() < std::min(starts.size(), kMostAtOnce)) requests.emplace_back(ask);
    Status status;
    for (const Background& request : requests) status &= request.Wait();
    ARROW_RETURN_NOT_OK(status);
    for (size_t i = 0; i < starts.size(); ++i)
      ARROW_RETURN_NOT_OK(Take(starts[i], std::move(pages[i])));
    return Status::OK();
  }

  Status Take(const std::string& start, ListingPage page) {
    const bool is_last = page.next_token.empty();
    const std::optional<PageTimes> times = PageTimes::Of(page);
    if (!times && !is_last) return Unsupported("the listing shows no order");
    Stretch& stretch = stretches_[start] = {.times = times.value_or(PageTimes())};
    for (FileEntry& entry : page.entries) {
      if (entry.is_folder) continue;
      if (entry.name <= start) return Unsupported("the listing starts too early");
      if (!is_last) stretch.end = std::max(stretch.end, entry.name);
      entries_.push_back(std::move(entry));
    }
    return Status::OK();
  }

  Storage& storage_;
  const std::string& folder_;
  std::vector<FileEntry> entries_;
  std::map<std::string, Stretch> stretches_;  // By start.
};

}  // namespace

Result<std::vector<FileEntry>> ListTimelineFolder(
    Storage& storage, const std::string& folder,
    const std::function<bool(const FileEntry&)>& needs_time) {
  std::vector<FileEntry> entries;
  const auto keep_names = [&](std::vector<FileEntry>& named) {
    entries.swap(named);
    const auto timed = std::ranges::partition(entries, std::not_fn(needs_time));
    std::ranges::move(timed, std::back_inserter(named));
    entries.erase(timed.begin(), timed.end());
  };
  ARROW_ASSIGN_OR_RAISE(ListingPage page, storage.ListPage({.folder = folder, .sift = keep_names}));
  if (page.next_token.empty()) {
    std::ranges::move(page.entries, std::back_inserter(entries));
    return entries;
  }
  Result<std::vector<FileEntry>> all = GuessedPages(storage, folder).ListFrom(std::move(page));
  return Is(ErrorKind::kUnsupported, all.status()) ? storage.List(folder) : all;
}

}  // namespace weir::hudi
