#include "power_cut.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <atomic>
#include <fstream>
#include <sstream>

namespace weir::test {
namespace {

namespace fs = std::filesystem;

std::atomic<PowerCut*> active = nullptr;

fs::path PathOf(int descriptor) { return "/proc/self/fd/" + std::to_string(descriptor); }

}  // namespace

PowerCut::PowerCut(fs::path root, std::function<void()> before_sync)
    : root_(std::move(root)), before_sync_(std::move(before_sync)) {
  Sync(Know(root_), /*with_subtree=*/true);
  active = this;
}

PowerCut::~PowerCut() {
  active = nullptr;
  for (const auto& [number, node] : nodes_) close(node.descriptor);
}

void PowerCut::OnSync(int descriptor) {
  PowerCut* model = active;
  if (model == nullptr) return;
  const MutexLock lock(model->mutex_);
  model->before_sync_();
  model->Sync(model->Know(PathOf(descriptor)), /*with_subtree=*/false);
}

ino_t PowerCut::Know(const fs::path& path) {
  struct stat info{};
  if (stat(path.c_str(), &info) != 0) throw std::runtime_error("cannot examine " + path.string());
  if (!nodes_.contains(info.st_ino)) {
    nodes_[info.st_ino] = {open(path.c_str(), O_RDONLY | O_CLOEXEC), S_ISDIR(info.st_mode)};
  }
  return info.st_ino;
}

PowerCut::Entries PowerCut::CurrentEntries(const Node& folder) {
  Entries entries;
  std::error_code deleted;
  for (const fs::path& path : fs::directory_iterator(PathOf(folder.descriptor), deleted)) {
    entries[path.filename()] = Know(path);
  }
  return entries;
}

void PowerCut::Sync(ino_t number, bool with_subtree) {
  Node& node = nodes_.at(number);
  if (!node.is_folder) {
    node.content = (std::ostringstream() << std::ifstream(PathOf(node.descriptor)).rdbuf()).str();
    return;
  }
  node.entries = CurrentEntries(node);
  if (!with_subtree) return;
  for (const auto& [name, child] : node.entries) Sync(child, with_subtree);
}

void PowerCut::Survivors(const fs::path& copy, Names names, std::mt19937_64& random) {
  Copy(Know(root_), copy, names, random);
}

void PowerCut::Copy(ino_t number, const fs::path& copy, Names names, std::mt19937_64& random) {
  const Node& node = nodes_.at(number);
  if (!node.is_folder) {
    std::ofstream(copy) << node.content;
    // The machine takes a while to start again.
    fs::last_write_time(
        copy, fs::last_write_time(PathOf(node.descriptor)) -
                  std::chrono::minutes(copy.parent_path().filename() == ".heartbeat" ? 3 : 0));
    return;
  }
  fs::create_directory(copy);
  Entries current = CurrentEntries(node);
  Entries all = node.entries;
  all.insert(current.begin(), current.end());
  for (const auto& [name, either] : all) {
    const bool is_current = names == Names::kRandom ? random() % 2 == 0 : names == Names::kCurrent;
    const Entries& chosen = is_current ? current : node.entries;
    if (chosen.contains(name)) Copy(chosen.at(name), copy / name, names, random);
  }
}

}  // namespace weir::test

// The linker gives these names their meaning.
extern "C" int __wrap_fsync(int descriptor) {
  weir::test::PowerCut::OnSync(descriptor);
  return 0;
}

extern "C" int __wrap_fdatasync(int descriptor) { return __wrap_fsync(descriptor); }
