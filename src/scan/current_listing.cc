#include "scan/current_listing.h"

#include <unordered_map>

#include "scan/committed_files.h"
#include "storage/wrapped_storage.h"

namespace weir::scan {
namespace {

// The parts of a DataFileName, without its copies.
struct NameParts {
  std::string_view file_id;  // Empty for any other file.
  std::string_view instant;
  std::string_view log_suffix;  // `<version>_<token>`. Empty for a base file.

  static NameParts Of(std::string_view name) {
    constexpr std::string_view kLog = ".log.";
    constexpr std::string_view kParquet = ".parquet";
    const size_t first = name.find('_');
    const size_t last = name.rfind('_');
    if (first == last || name.find('_', first + 1) != last) return {};
    if (!name.starts_with('.')) {
      if (!name.ends_with(kParquet)) return {};
      return {name.substr(0, first),
              name.substr(last + 1, name.size() - kParquet.size() - last - 1)};
    }
    const size_t dot = name.find('.', 1);
    if (dot < first || dot > last || !name.substr(dot).starts_with(kLog) ||
        name.find('.', dot + kLog.size()) != std::string_view::npos)
      return {};
    return {name.substr(1, first - 1), name.substr(first + 1, dot - first - 1),
            name.substr(dot + kLog.size())};
  }

  bool is_log() const { return !log_suffix.empty(); }

  bool is_own_log() const {
    const size_t token = log_suffix.find('_');
    return hudi::DataFileName{
        .write_token = std::string(log_suffix.substr(token + 1)),
        .log_version = ParseNumber<int>(log_suffix.substr(0, token)).value_or(0)}
        .is_own_log();
  }
};

// As FollowsBase, but false wherever that would have to read the archive.
bool IsSurelySuperseded(const Snapshot& snapshot, const NameParts& file, std::string_view base) {
  if (file.instant >= base) return false;
  if (!file.is_log() || snapshot.config.names_logs_by_slice()) return true;
  if (const hudi::Instant* write = snapshot.timeline.FindWrite(file.instant))
    return write->completion_time < base;
  return snapshot.config.has_only_weir() && file.is_own_log();
}

void EraseSuperseded(const Snapshot& snapshot, const std::string& partition,
                     std::vector<FileEntry>& entries) {
  struct Group {
    std::string_view base;  // The instant of its latest committed base file.
    bool is_replaced = false;
  };
  std::unordered_map<std::string_view, Group> groups;
  std::vector<std::pair<NameParts, const Group*>> files;
  files.reserve(entries.size());
  for (const FileEntry& entry : entries) {
    const NameParts name = NameParts::Of(entry.name);
    const auto [found, is_new] = groups.try_emplace(name.file_id);
    Group& group = found->second;
    files.emplace_back(name, &group);
    if (name.file_id.empty()) continue;
    if (is_new) group.is_replaced = snapshot.IsReplaced({partition, std::string(name.file_id)});
    if (!name.is_log() && name.instant > group.base && snapshot.timeline.IsCommitted(name.instant))
      group.base = name.instant;
  }
  std::vector<FileEntry> kept;
  for (size_t i = 0; i < entries.size(); ++i) {
    const auto& [name, group] = files[i];
    if (!group->is_replaced && !IsSurelySuperseded(snapshot, name, group->base))
      kept.push_back(entries[i]);
  }
  entries = std::move(kept);
}

class CurrentListing : public WrappedStorage {
 public:
  CurrentListing(const Context& context, const Snapshot& snapshot, std::shared_ptr<Storage> real)
      : WrappedStorage(std::move(real), "", ""), context_(context), snapshot_(snapshot) {}

  Result<ListingPage> ListPage(const ListRequest& request) override {
    if (request.flat || !request.token.empty()) return WrappedStorage::ListPage(request);
    const std::string& folder = request.folder;
    const auto sift = [&](std::vector<FileEntry>& entries) {
      EraseSuperseded(snapshot_, folder, entries);
    };
    ARROW_ASSIGN_OR_RAISE(ListingPage page,
                          WrappedStorage::ListPage({.folder = folder, .sift = sift}));
    if (page.next_token.empty() || snapshot_.cleaned != nullptr ||
        !snapshot_.config.has_only_weir())
      return page;
    Result<ListingPage> whole = ListPastOldLogs(folder, page);
    if (Is(ErrorKind::kUnsupported, whole.status())) return page;
    if (whole.ok()) sift(whole->entries);
    return whole;
  }

 private:
  // A store lists each group's logs together, oldest first, and the inventory tells where the
  // current ones start. Fails with kUnsupported if either turns out otherwise.
  Result<ListingPage> ListPastOldLogs(const std::string& folder, ListingPage page) {
    ARROW_ASSIGN_OR_RAISE(state::Inventory * inventory, InventoryOf(context_, snapshot_));
    ARROW_ASSIGN_OR_RAISE(const state::Inventory::Groups groups,
                          inventory->GroupsOf(context_, folder));
    ListingPage whole;
    std::set<std::string> relied_on;  // The base files that supersede what was skipped.
    for (std::string covered;;) {
      for (FileEntry& entry : page.entries) {
        if (!entry.is_folder && entry.name <= covered) return Unsupported("it is out of order");
        if (!entry.is_folder) covered = entry.name;
        relied_on.erase(entry.name);
        whole.entries.push_back(std::move(entry));
      }
      if (page.next_token.empty()) break;
      ListRequest next{.folder = folder, .token = page.next_token};
      const NameParts last = NameParts::Of(covered);
      const auto group = groups.find(std::string(last.file_id));
      if (last.is_log() && group != groups.end() && !group->second.front().name.is_log()) {
        std::string oldest = group->second.front().name.instant;
        for (const state::CommittedFile& file : group->second)
          oldest = std::min(oldest, file.name.instant);
        if (last.instant < oldest) {
          relied_on.insert(group->second.front().name.ToString());
          covered = Concat(".", group->first, "_", oldest);
          next = {.folder = folder, .after = covered};
        }
      }
      ARROW_ASSIGN_OR_RAISE(page, WrappedStorage::ListPage(next));
    }
    if (!relied_on.empty()) return Unsupported("the inventory is out of date");
    std::ranges::sort(whole.entries, {}, &FileEntry::name);
    const auto repeated = std::ranges::unique(whole.entries, {}, &FileEntry::name);
    whole.entries.erase(repeated.begin(), repeated.end());
    return whole;
  }

  const Context& context_;
  const Snapshot& snapshot_;
};

}  // namespace

std::shared_ptr<Storage> WithoutSuperseded(const Context& context, const Snapshot& snapshot,
                                           std::shared_ptr<Storage> storage) {
  return std::make_shared<CurrentListing>(context, snapshot, std::move(storage));
}

}  // namespace weir::scan
