#include "hudi/timeline/timeline_folder.h"

#include <algorithm>
#include <deque>

#include "base/background.h"
#include "hudi/timeline/instant_time.h"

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
// last page tells where the next few are likely to start. They are made to overlap, and a page
// counts only if it joins those before it.
class GuessedPages {
 public:
  GuessedPages(Storage& storage, const std::string& folder) : storage_(storage), folder_(folder) {}

  // `page` is the first, and not the last. Fails with kUnsupported if the store cannot list so.
  Result<std::vector<FileEntry>> ListFrom(ListingPage page) {
    constexpr int kMostAtOnce = 32;
    Take(page);
    for (int count = 1; !page.next_token.empty(); count = std::min(4 * count, kMostAtOnce)) {
      const std::optional<PageTimes> times = PageTimes::Of(page);
      if (!times) return Unsupported("the listing shows no order");
      std::vector<std::string> starts = {covered_};
      for (int i = 1; i < count; ++i) {
        const auto ahead = (times->last - times->first) * i * 3 / 4;
        starts.push_back(std::max(covered_, FormatInstantTime(times->last + ahead, TimeZone())));
      }
      ARROW_ASSIGN_OR_RAISE(std::vector<ListingPage> pages, PagesAfter(starts));
      for (int i = 0; i < count && starts[i] <= covered_ && !page.next_token.empty(); ++i) {
        page = std::move(pages[i]);
        Take(page);
      }
    }
    return std::move(entries_);
  }

 private:
  Result<std::vector<ListingPage>> PagesAfter(const std::vector<std::string>& starts) const {
    std::vector<ListingPage> pages(starts.size());
    std::deque<Background> requests;
    for (size_t i = 0; i < starts.size(); ++i) {
      requests.emplace_back([&, i] {
        ARROW_ASSIGN_OR_RAISE(pages[i], storage_.ListPage({.folder = folder_, .after = starts[i]}));
        const auto is_early = [&](const FileEntry& entry) { return entry.name <= starts[i]; };
        return std::ranges::any_of(pages[i].entries, is_early)
                   ? Unsupported("the listing does not start where it was asked to")
                   : Status::OK();
      });
    }
    Status status;
    for (const Background& request : requests) status &= request.Wait();
    ARROW_RETURN_NOT_OK(status);
    return pages;
  }

  void Take(const ListingPage& page) {
    const std::string before = covered_;
    for (const FileEntry& entry : page.entries) {
      if (entry.name <= before) continue;
      entries_.push_back(entry);
      if (!entry.is_folder) covered_ = std::max(covered_, entry.name);
    }
  }

  Storage& storage_;
  const std::string& folder_;
  std::vector<FileEntry> entries_;
  std::string covered_;  // All files up to this name are in `entries_`.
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
