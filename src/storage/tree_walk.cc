#include "storage/tree_walk.h"

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <map>
#include <optional>

#include "base/mutex.h"

namespace weir::inline storage {
namespace {

// Pages of one listing come one after the other, so a long one is shared out after this many.
constexpr int kPagesBeforeSplit = 4;
// So many paths are not in order by chance.
constexpr size_t kPathsThatShowOrder = 16;

// The paths below a folder that are after `after` and, unless that is empty, before `before`. The
// files of the folder itself are no part of it.
struct PathRange {
  std::string after;
  std::string before;
};

struct Job {
  std::string folder;
  std::optional<PathRange> range;
};

// The subfolders as they start the paths of a flat listing, and in its order.
std::vector<std::string> SubfolderPrefixes(const std::vector<FileEntry>& entries) {
  std::vector<std::string> prefixes;
  for (const FileEntry& entry : entries) {
    if (entry.is_folder) prefixes.push_back(entry.name + "/");
  }
  std::ranges::sort(prefixes);
  return prefixes;
}

// Whether each of the entries comes after `last`, which it moves to their end.
bool GoOnInOrder(const std::vector<FileEntry>& entries, std::string& last) {
  for (const FileEntry& entry : entries) {
    if (entry.name <= last) return false;
    last = entry.name;
  }
  return true;
}

// Gathers the files of a flat listing by folder, and hands each folder on once it is past.
class FolderSorter {
 public:
  FolderSorter(const std::string& root, TreeGuide& guide) : root_(root), guide_(guide) {}

  Status Add(FileEntry file) {
    const std::string path = std::exchange(file.name, std::string(NameOf(file.name)));
    while (!open_.empty() && !path.starts_with(open_.rbegin()->first)) {
      ARROW_RETURN_NOT_OK(CloseDeepest());
    }
    open_[path.substr(0, path.size() - file.name.size())].push_back(std::move(file));
    return Status::OK();
  }

  Status Finish(bool with_root) {
    if (!with_root) open_.erase("");
    while (!open_.empty()) ARROW_RETURN_NOT_OK(CloseDeepest());
    return Status::OK();
  }

 private:
  Status CloseDeepest() {
    auto folder = open_.extract(std::prev(open_.end()));
    return guide_.Visit(JoinPath(root_, FolderOf(folder.key())), folder.mapped());
  }

  const std::string& root_;
  TreeGuide& guide_;
  std::map<std::string, std::vector<FileEntry>> open_;  // By prefix; each is within the one before.
};

class Walk {
 public:
  Walk(Storage& storage, TreeGuide& guide, int workers)
      : storage_(storage), guide_(guide), workers_(workers) {}

  // Returns when nothing is left to do, or any worker has failed.
  Status Work() {
    MutexLock lock(mutex_);
    while (true) {
      changed_.wait(
          lock, [&]() REQUIRES(mutex_) { return !pending_.empty() || running_ == 0 || failed_; });
      if (pending_.empty() || failed_) return Status::OK();
      const Job job = std::move(pending_.back());
      pending_.pop_back();
      ++running_;
      lock.unlock();
      const Status status = Guarded([&] { return job.range ? ListFlat(job) : Enter(job.folder); });
      lock.lock();
      failed_ |= !status.ok();
      if (--running_ == 0 || failed_) changed_.notify_all();
      ARROW_RETURN_NOT_OK(status);
    }
  }

 private:
  void Push(Job job) {
    const MutexLock lock(mutex_);
    pending_.push_back(std::move(job));
    changed_.notify_one();
  }

  Status Enter(const std::string& folder) {
    const TreeGuide::Step step = guide_.Decide(folder);
    if (step.kind == TreeGuide::Step::kJump) {
      for (const std::string& name : step.subfolders) Push({JoinPath(folder, name)});
      return Status::OK();
    }
    const bool is_flat = step.kind == TreeGuide::Step::kListAll && storage_.is_object_store() &&
                         !lists_out_of_order_;
    if (is_flat && !folder.empty()) return ListFlat({folder});
    ARROW_ASSIGN_OR_RAISE(std::vector<FileEntry> entries, storage_.List(folder));
    const std::vector<std::string> all = SubfolderPrefixes(entries);
    ARROW_RETURN_NOT_OK(guide_.Visit(folder, entries));
    if (is_flat) {
      PushRuns(all, SubfolderPrefixes(entries));
      return Status::OK();
    }
    for (const FileEntry& entry : entries) {
      if (entry.is_folder) Push({JoinPath(folder, entry.name)});
    }
    return Status::OK();
  }

  // The root has large subfolders that are no data. Each run of the others is one flat listing.
  void PushRuns(const std::vector<std::string>& all, const std::vector<std::string>& kept) {
    const auto is_kept = [&](const std::string& name) {
      return std::ranges::binary_search(kept, name);
    };
    for (auto end = all.begin(); end != all.end();) {
      const auto begin = std::find_if(end, all.end(), is_kept);
      end = std::find_if_not(begin, all.end(), is_kept);
      if (end - begin == 1) Push({std::string(FolderOf(*begin))});
      if (end - begin > 1) Push({"", PathRange{*begin, end == all.end() ? "" : *end}});
    }
  }

  // Only their order shows where a folder's files end, and not every store keeps to one. So the
  // first pages are held back, and if they are out of order, the job goes folder by folder.
  Status ListFlat(const Job& job) {
    PathRange range = job.range.value_or(PathRange());
    const auto is_past = [&](const std::string& path) {
      return !range.before.empty() && path >= range.before;
    };
    bool has_own_files = !job.range;
    FolderSorter folders(job.folder, guide_);
    ListRequest request{.folder = job.folder, .flat = true, .after = range.after};
    std::vector<FileEntry> held;
    std::string last = range.after;
    size_t listed = 0;
    for (int pages = 1;; ++pages) {
      Result<ListingPage> page = storage_.ListPage(request);
      if (!Is(ErrorKind::kUnsupported, page.status())) ARROW_RETURN_NOT_OK(page);
      if (!page.ok() || !GoOnInOrder(page->entries, last)) {
        if (pages <= kPagesBeforeSplit) return ListByFolder(job);
        return Unsupported("the store lists the first keys of ", storage_.Describe(job.folder),
                           " in order and later ones not, so files could be missed; use another");
      }
      listed += page->entries.size();
      for (FileEntry& file : page->entries) {
        if (!is_past(file.name)) held.push_back(std::move(file));
      }
      request.token = page->next_token;
      const bool ends = request.token.empty() || (is_past(last) && listed >= kPathsThatShowOrder);
      if (!ends && pages < kPagesBeforeSplit) continue;
      for (FileEntry& file : std::exchange(held, {}))
        ARROW_RETURN_NOT_OK(folders.Add(std::move(file)));
      if (ends) return folders.Finish(has_own_files);
      // A listing that has met no subfolder is likely to be of one large folder.
      if (pages == kPagesBeforeSplit && !FolderOf(last).empty() && HasIdleWorkers()) {
        ARROW_ASSIGN_OR_RAISE(std::vector<FileEntry> entries, storage_.List(job.folder));
        range.before = ShareOut(job.folder, entries, {last, range.before});
        if (std::exchange(has_own_files, false)) {
          ARROW_RETURN_NOT_OK(guide_.Visit(job.folder, entries));
        }
      }
    }
  }

  Status ListByFolder(const Job& job) {
    lists_out_of_order_ = true;
    if (!job.range) return Enter(job.folder);
    ARROW_ASSIGN_OR_RAISE(const std::vector<FileEntry> entries, storage_.List(job.folder));
    for (const std::string& prefix : SubfolderPrefixes(entries)) {
      if (prefix >= job.range->after && (job.range->before.empty() || prefix < job.range->before))
        Push({JoinPath(job.folder, FolderOf(prefix))});
    }
    return Status::OK();
  }

  bool HasIdleWorkers() {
    const MutexLock lock(mutex_);
    return std::cmp_less(2 * (running_ + pending_.size()), workers_ + 1);
  }

  // Leaves most of the subfolders in `rest` to other workers. Returns where the caller's part ends.
  std::string ShareOut(const std::string& folder, const std::vector<FileEntry>& entries,
                       PathRange rest) {
    std::vector<std::string> starts = SubfolderPrefixes(entries);
    std::erase_if(starts, [&](const std::string& start) {
      return start <= rest.after || (!rest.before.empty() && start >= rest.before);
    });
    const size_t parts = std::min<size_t>(workers_, starts.size() + 1);
    for (size_t part = parts - 1; part > 0; --part) {
      const std::string& start = starts[(part * (starts.size() + 1) / parts) - 1];
      Push({folder, PathRange{start, std::exchange(rest.before, start)}});
    }
    return rest.before;
  }

  Storage& storage_;
  TreeGuide& guide_;
  int workers_;
  std::atomic<bool> lists_out_of_order_ = false;
  Mutex mutex_;
  std::condition_variable changed_;
  std::vector<Job> pending_ GUARDED_BY(mutex_) = {Job()};
  size_t running_ GUARDED_BY(mutex_) = 0;
  bool failed_ GUARDED_BY(mutex_) = false;
};

}  // namespace

Status WalkTree(Storage& storage, Executor& fetcher, TreeGuide& guide) {
  Walk walk(storage, guide, fetcher.threads());
  return fetcher.ParallelFor(fetcher.threads(), [&](size_t) { return walk.Work(); });
}

}  // namespace weir::inline storage
