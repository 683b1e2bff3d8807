#include "memory/budget.h"

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <fstream>
#include <future>

#include "columns/hand_over.h"
#include "support.h"

namespace weir::test {
namespace {

namespace fs = std::filesystem;
using BufferPtr = std::shared_ptr<arrow::Buffer>;
using namespace std::chrono_literals;

#if defined(__SANITIZE_ADDRESS__)  // Large blocks then come from malloc too.
constexpr int64_t kBlockOverhead = 64;
#else
constexpr int64_t kBlockOverhead = 0;
#endif

class BudgetTest : public TableTest {
 protected:
  // Less its margin, this leaves 248 MiB, of which 24 pass for used.
  BudgetTest() { Must(budget_.Configure({.memory_bytes = 256 * kMiB, .spill_dir = folder_})); }

  Result<BufferPtr> Allocate(int64_t bytes) { return arrow::AllocateBuffer(bytes, budget_.pool()); }

  // The descriptor of the nameless file in the spill folder.
  int SpillDescriptor() const {
    for (const auto& entry : fs::directory_iterator("/proc/self/fd")) {
      std::error_code ignored;
      if (fs::read_symlink(entry, ignored).parent_path() == fs::canonical(folder_)) {
        return std::stoi(entry.path().filename());
      }
    }
    return -1;
  }
};

struct Ballast : Spillable {
  explicit Ballast(BufferPtr held) : buffer(std::move(held)) {}
  Status Spill() override {
    if (outcome.ok()) buffer = nullptr;
    return outcome;
  }

  BufferPtr buffer;
  Status outcome;
};

TEST_F(BudgetTest, PressureRisesAtOnceAndFallsLate) {
  using enum Pressure;
  Reservation load(budget_);
  const std::vector<std::pair<int, Pressure>> steps = {
      {84, kLow},      {86, kModerate}, {84, kLow},      {91, kHigh}, {86, kHigh}, {84, kLow},
      {89, kModerate}, {96, kCritical}, {91, kCritical}, {89, kHigh}, {94, kHigh}, {10, kLow}};
  for (const auto& [percent, level] : steps) {
    Must(load.Resize((248 * kMiB / 100 * percent) - (24 * kMiB)));
    EXPECT_EQ(budget_.pressure(), level) << "at " << percent << "%";
  }
}

TEST_F(BudgetTest, RefusesWhatCannotFitAndSaysItsSize) {
  EXPECT_TRUE(Fails(Allocate(300 * kMiB).status(), ErrorKind::kSystem,
                    {"300.0 MiB", "256.0 MiB", "MemoryOptions::memory_bytes"}));
  Reservation most(budget_);
  Must(most.Resize(200 * kMiB));
  EXPECT_TRUE(Fails(Allocate(60 * kMiB).status(), ErrorKind::kSystem,
                    {"292.0 MiB at once", "60.0 MiB in one piece", "MemoryOptions::memory_bytes"}));
  EXPECT_EQ(budget_.used_bytes(), 200 * kMiB);
  EXPECT_EQ(budget_.peak_bytes(), 200 * kMiB);
}

TEST_F(BudgetTest, AChargeSpillsTheLargestResidentDataAndNoMore) {
  std::vector<std::shared_ptr<Ballast>> all;
  for (const int64_t size : {20 * kMiB, 90 * kMiB, 40 * kMiB}) {
    budget_.AddResident(all.emplace_back(std::make_shared<Ballast>(Must(Allocate(size)))), size);
  }
  all[1]->outcome = Status::IOError("the disk is full");
  EXPECT_TRUE(Fails(Allocate(120 * kMiB).status(), ErrorKind::kSystem, {"the disk is full"}));
  all[1]->outcome = Status::OK();
  Must(Allocate(120 * kMiB));
  EXPECT_EQ(all[1]->buffer, nullptr);
  EXPECT_EQ(budget_.used_bytes(), (60 * kMiB) + (2 * kBlockOverhead));
}

TEST_F(BudgetTest, TakesOnlySensibleOptions) {
  const auto bad = ErrorKind::kInvalidInput;
  EXPECT_TRUE(Fails(budget_.Configure({.memory_bytes = 127 * kMiB}), bad, {"128M"}));
  EXPECT_TRUE(Fails(budget_.Configure({.spill_limit_bytes = -1}), bad, {"spill limit"}));
  EXPECT_TRUE(Fails(budget_.Configure({.spill_dir = "/dev/null/x"}), bad, {"/dev/null/x"}));
  EXPECT_EQ(budget_.limit_bytes(), 256 * kMiB);
  Must(budget_.Configure({}));
  EXPECT_EQ(budget_.limit_bytes(), std::max(UsableMemoryBytes() / 2, 128 * kMiB));
  Must(budget_.Configure({.memory_bytes = kUnlimitedMemory}));
  Reservation huge(budget_);
  Must(huge.Resize(4096 * kGiB));
  EXPECT_EQ(budget_.pressure(), Pressure::kLow);
}

TEST_F(BudgetTest, FewerTasksRunWhenMemoryIsShort) {
  EXPECT_EQ(Must(budget_.Admit(kMiB, 16)).tasks(), 16);
  EXPECT_EQ(Must(budget_.Admit(32 * kMiB, 16)).tasks(), 4);
  EXPECT_EQ(Must(budget_.Admit(kGiB, 16)).tasks(), 1);
}

TEST_F(BudgetTest, ALeaseWaitsForWorkThatGoesOnButNotForWorkThatStandsStill) {
  const auto admit = [&] { return Must(budget_.Admit(200 * kMiB, 1)).tasks(); };
  std::optional<Lease> first = Must(budget_.Admit(200 * kMiB, 1));
  EXPECT_EQ(admit(), 1) << "a thread must not wait for itself";
  EXPECT_FALSE(Must(budget_.TryLease(100 * kMiB)));
  EXPECT_EQ(std::async(std::launch::async, admit).get(), 1);

  auto second = std::async(std::launch::async, admit);
  for (int step = 0; step < 150; ++step) {
    Must(Allocate(1));
    ASSERT_EQ(second.wait_for(10ms), std::future_status::timeout);
  }
  first.reset();
  EXPECT_EQ(second.get(), 1);
}

TEST_F(BudgetTest, BlocksNeverOverlapAndAllIsGivenBack) {
  std::mt19937_64 random = SeededRandom();
  std::vector<std::shared_ptr<arrow::ResizableBuffer>> blocks(40);
  for (int step = 0; step < 3000; ++step) {
    const size_t slot = random() % blocks.size();
    const auto size = static_cast<int64_t>(random() % (1 << (10 + (random() % 10))));
    auto& block = blocks[slot];
    if (block == nullptr || random() % 2 == 0) {
      block = Must(arrow::AllocateResizableBuffer(0, budget_.pool()));
    }
    const int64_t kept = std::min(size, block->size());
    Must(block->Resize(size));
    ASSERT_EQ(std::count(block->data(), block->data() + kept, slot), kept);
    std::fill_n(block->mutable_data(), size, slot);
  }
}

TEST(PageHeap, MapsAheadOnlyWhatItMayAndCountsThatAsIdle) {
  for (const int64_t spare : {int64_t{0}, kMiB, 64 * kMiB}) {
    PageHeap heap;
    const int64_t before = ResidentBytes();
    uint8_t* block = heap.Map(5 * kMiB, spare);
    EXPECT_LE(heap.idle_bytes(), spare);
    EXPECT_NEAR(ResidentBytes() - before, (5 * kMiB) + heap.idle_bytes(), kMiB);
    heap.Free(block, 5 * kMiB);
  }
}

TEST(PageHeap, JoinsFreedNeighboursAndGivesBackWhatItIsAskedTo) {
  PageHeap heap;
  uint8_t* block = heap.Map(3 * kMiB, /*spare_bytes=*/0);
  for (const int part : {0, 2, 1}) {
    EXPECT_EQ(heap.Reuse(2 * kMiB), nullptr);
    heap.Free(block + (part * kMiB), kMiB);
  }
  heap.Trim(2 * kMiB);
  EXPECT_EQ(heap.idle_bytes(), 2 * kMiB);
  EXPECT_EQ(heap.Reuse(2 * kMiB), block);
  heap.Free(block, 2 * kMiB);
}

TEST_F(BudgetTest, WhatIsHandedOverIsNoLongerCounted) {
  BufferPtr values = Must(Allocate(8 * kMiB));
  const auto lend = [&](int64_t offset) {
    const BufferPtr slice = arrow::SliceBuffer(values, offset, 8);
    return HandOver(*arrow::ArrayData::Make(arrow::int64(), 1, {nullptr, slice}), budget_);
  };
  ColumnPtr first = lend(0);
  ColumnPtr second = lend(8);
  EXPECT_EQ(budget_.used_bytes(), 0);
  first = nullptr;
  EXPECT_EQ(budget_.used_bytes(), 0);
  second = nullptr;
  EXPECT_EQ(budget_.used_bytes(), (8 * kMiB) + kBlockOverhead);
}

TEST_F(BudgetTest, ASpillFileHasNoNameAndNoticesDamage) {
  std::ofstream(folder_ / ".weir-spill-abcdef") << "left by a kill";
  Must(budget_.Configure({.spill_dir = folder_}));
  {
    SpillFile file(budget_.spill_space());
    SpillBlocks blocks(file);
    Must(blocks.Append(std::array<std::string_view, 3>{"one", "", "two"}));
    EXPECT_EQ(Must(blocks.Read(0, budget_.pool()))->ToString(), "onetwo");
    EXPECT_TRUE(fs::is_empty(folder_));
    ASSERT_EQ(pwrite(SpillDescriptor(), "O", 1, 0), 1);
    EXPECT_TRUE(Fails(blocks.Read(0, budget_.pool()).status(), ErrorKind::kSystem,
                      {"checksum", folder_.string()}));
  }
  EXPECT_EQ(SpillDescriptor(), -1);
}

TEST_F(BudgetTest, TheSpillLimitIsOnWhatIsHeldAtOnce) {
  Must(budget_.Configure({.spill_dir = folder_, .spill_limit_bytes = 100}));
  const std::string text(60, 'x');
  const std::array<std::string_view, 1> block = {text};
  SpillFile file(budget_.spill_space());
  for (int round = 0; round < 3; ++round) {
    SpillBlocks blocks(file);
    Must(blocks.Append(block));
    EXPECT_TRUE(Fails(blocks.Append(block), ErrorKind::kSystem,
                      {"100 B", "MemoryOptions::spill_limit_bytes"}));
  }
  EXPECT_EQ(file.bytes_written(), 180);
  EXPECT_EQ(budget_.spill_space().used_bytes(), 0);
}

TEST_F(BudgetTest, FindsTheTightestCgroupLimit) {
  const auto put = [&](const fs::path& path, const std::string& text) {
    fs::create_directories((folder_ / path).parent_path());
    std::ofstream(folder_ / path) << text << '\n';
  };
  EXPECT_EQ(CgroupMemoryLimit(folder_), std::nullopt);
  put("proc/self/cgroup", "0::/a/b");
  put("sys/fs/cgroup/a/b/memory.max", "max");
  EXPECT_EQ(CgroupMemoryLimit(folder_), std::nullopt);
  put("sys/fs/cgroup/a/memory.max", "5000");
  put("sys/fs/cgroup/memory.max", "7000");
  EXPECT_EQ(CgroupMemoryLimit(folder_), 5000);
  put("sys/fs/cgroup/a/b/memory.high", "4000");
  EXPECT_EQ(CgroupMemoryLimit(folder_), 4000);

  put("proc/self/cgroup", "5:cpu:/a\n4:blkio,memory:/path/on:the/host");
  put("sys/fs/cgroup/memory/memory.limit_in_bytes", "9223372036854771712");
  EXPECT_EQ(CgroupMemoryLimit(folder_), std::nullopt);
  put("sys/fs/cgroup/memory/memory.limit_in_bytes", "9000");
  EXPECT_EQ(CgroupMemoryLimit(folder_), 9000);
}

TEST(ByteSize, IsParsedAsPeopleWriteIt) {
  for (const char* text : {"1536M", "1536m", "1536 MB", "1.5G", "1.5GiB", "1610612736"}) {
    EXPECT_EQ(ParseByteSize(text), 1536 * kMiB) << text;
  }
  for (const char* text : {"", "M", "-1M", "1X", "1MM", "1.2.3G", "1e3", "2000T"}) {
    EXPECT_EQ(ParseByteSize(text), std::nullopt) << text;
  }
}

}  // namespace
}  // namespace weir::test
