// Weighted runs in memory, spilled and stored, against a map.

#include <arrow/io/interfaces.h>

#include <fstream>

#include "spine/weighted/run_writer.h"
#include "spine/weighted/spine.h"
#include "support.h"

namespace weir::test {
namespace {

using WeightModel = std::map<std::string, int64_t>;
using Life = spine::WeightedSpine::Life;

// An index key ends with its first colon.
size_t UpToColon(std::string_view key) { return key.find(':') + 1; }

class CountedFile : public arrow::io::RandomAccessFile {
 public:
  CountedFile(std::shared_ptr<RandomAccessFile> real, int64_t& bytes)
      : real_(std::move(real)), bytes_(bytes) {}

  Result<std::shared_ptr<arrow::Buffer>> ReadAt(int64_t offset, int64_t size) override {
    bytes_ += size;
    return real_->ReadAt(offset, size);
  }
  Result<int64_t> GetSize() override { return real_->GetSize(); }
  Status Close() override { return Status::OK(); }
  bool closed() const override { return false; }
  Result<int64_t> Tell() const override { return 0; }
  Status Seek(int64_t) override { return Status::NotImplemented("not by position"); }
  Result<int64_t> Read(int64_t, void*) override {
    return Status::NotImplemented("not by position");
  }
  Result<std::shared_ptr<arrow::Buffer>> Read(int64_t) override {
    return Status::NotImplemented("not by position");
  }

 private:
  std::shared_ptr<RandomAccessFile> real_;
  int64_t& bytes_;
};

class WeightedSpineTest : public TableTest {
 protected:
  std::shared_ptr<Workspace> Work(std::optional<Pressure> pressure, int64_t task_bytes) {
    budget_.Override({pressure, task_bytes});
    return std::make_shared<Workspace>(budget_, executor_);
  }

  std::shared_ptr<const spine::Run> Store(const std::shared_ptr<Workspace>& work,
                                          const spine::Runs& runs) {
    const std::string name = Concat(files_++);
    const auto file = Must(storage_->Create(name));
    const spine::RunExtent extent = Must(spine::WriteRun(runs, UpToColon, *file, budget_));
    Must(file->Close());
    const auto open = [this, name]() -> Result<std::shared_ptr<arrow::io::RandomAccessFile>> {
      return std::make_shared<CountedFile>(Must(storage_->Open(name)), bytes_read_);
    };
    return std::make_shared<const spine::Run>(
        work, std::make_shared<const spine::StoredRun>(work, spine::RunFile{name, open}, extent));
  }

  static spine::Runs Numbered(const std::shared_ptr<Workspace>& work, int count, Life life) {
    spine::WeightedSpine spine(work, life);
    for (int i = 0; i < count; ++i)
      spine.Add(Concat(1'000'000 + (2 * i), ":", uint64_t{2654435761} * i), 1);
    spine::Runs runs = Must(spine.Finish());
    EXPECT_LE(spine.most_waiting(), spine::WeightedSpine::kMostWaitingRuns);
    return runs;
  }

  Executor executor_{2};
  int files_ = 0;
  int64_t bytes_read_ = 0;
};

TEST_F(WeightedSpineTest, ScansAndProbesGiveTheNetWeights) {
  std::mt19937_64 random = SeededRandom();
  const auto work = Work(std::nullopt, 256 * kKiB);
  // Some share more than an index holds.
  const auto index_key = [](uint64_t n) {
    return Concat(std::string(n % 3 == 0 ? 200 : 0, 'x'), n, ":");
  };
  WeightModel model;
  spine::Runs runs;
  for (int part = 0; part < 6; ++part) {
    budget_.Override({part % 3 == 1 ? Pressure::kHigh : Pressure::kLow});
    spine::WeightedSpine spine(work, part % 2 == 0 ? Life::kLasting : Life::kBrief);
    for (int i = 0; i < 20'000; ++i) {
      const bool is_hot = i % 8 == 0;
      const std::string key =
          Concat(index_key(is_hot ? 3 : random() % 9000), random() % (is_hot ? 5000 : 3));
      const int64_t weight = static_cast<int64_t>(random() % 3) - 1;
      spine.Add(key, weight);
      model[key] += weight;
    }
    spine::Runs made = Must(spine.Finish());
    if (part % 3 == 2) made = {Store(work, made)};
    runs.insert(runs.end(), made.begin(), made.end());
  }
  std::erase_if(model, [](const auto& entry) { return entry.second == 0; });

  WeightModel scanned;
  for (spine::WeightedScan rows(runs); rows.Next(); rows.Pause())
    scanned.emplace_hint(scanned.end(), rows.key(), rows.weight());
  EXPECT_TRUE(scanned == model);

  for (const int wanted : {20, 6000}) {
    std::set<std::string> prefixes = {index_key(3)};
    for (int i = 0; i < wanted; ++i) prefixes.insert(index_key(random() % 12'000));
    spine::Probe probe(runs);
    for (const std::string& prefix : prefixes) {
      probe.Seek(prefix, prefix.size());
      if (random() % 4 == 0 && probe.Next()) probe.Rewind();
      WeightModel found;
      while (probe.Next()) {
        found[prefix + std::string(probe.rest())] = probe.weight();
        if (random() % 64 == 0) probe.Pause();
      }
      ASSERT_EQ(found, WeightModel(model.lower_bound(prefix), model.lower_bound(prefix + "~")))
          << prefix;
    }
  }
}

TEST_F(WeightedSpineTest, WithoutPressureOnlyTheMergerOfLastingStateSpills) {
  const auto is_spilled = [](const auto& run) { return run->spilled() != nullptr; };
  const auto work = Work(Pressure::kLow, 256 * kKiB);
  EXPECT_GT(Numbered(work, 200'000, Life::kBrief).size(), 200U);
  EXPECT_LT(Numbered(work, 5000, Life::kLasting).size(), spine::WeightedSpine::kRunsPerMerge);
  EXPECT_EQ(work->spill_file().bytes_written(), 0);

  const spine::Runs merged = Numbered(work, 200'000, Life::kLasting);
  EXPECT_LT(merged.size(), 4 * spine::WeightedSpine::kRunsPerMerge);
  EXPECT_TRUE(std::ranges::any_of(merged, is_spilled));
  EXPECT_TRUE(std::ranges::all_of(Numbered(Work(Pressure::kHigh, 256 * kKiB), 5000, Life::kBrief),
                                  is_spilled));
}

TEST_F(WeightedSpineTest, AProbeReadsLittleOfAStoredRun) {
  const auto work = Work(std::nullopt, 32 * kMiB);
  const spine::Runs runs = {Store(work, Numbered(work, 400'000, Life::kBrief))};
  EXPECT_EQ(bytes_read_, 0);
  const auto count_found = [&](int first, int step, int count) {
    bytes_read_ = 0;
    spine::Probe probe(runs);
    int found = 0;
    for (int i = 0; i < count; ++i) {
      const std::string key = Concat(1'000'000 + first + (i * step), ":");
      probe.Seek(key, key.size());
      found += probe.Next() ? 1 : 0;
    }
    return found;
  };
  EXPECT_EQ(count_found(300'000, 2, 1000), 1000);
  EXPECT_LT(bytes_read_, runs[0]->bytes() / 30);
  EXPECT_EQ(count_found(1, 400, 2000), 0);
  EXPECT_LT(bytes_read_, runs[0]->bytes() / 6) << "the filters spare nearly all pages";
}

TEST_F(WeightedSpineTest, EveryByteOfAStoredRunIsChecked) {
  const auto work = Work(std::nullopt, kMiB);
  const spine::Runs runs = {Store(work, Numbered(work, 10, Life::kBrief))};
  const std::string sound = Must(ReadWholeFile(*storage_, "0"));
  for (size_t at = 0; at < sound.size(); ++at) {
    std::string damaged = sound;
    damaged[at] ^= 1;
    std::ofstream(root_ / "0", std::ios::binary) << damaged;
    const Status status = Guarded([&] {
      spine::WeightedScan(runs).Next();
      return Status::OK();
    });
    ASSERT_TRUE(Fails(status, ErrorKind::kCorrupt, {"damaged"})) << at;
  }
}

TEST_F(WeightedSpineTest, WeightsDoNotWrapAround) {
  spine::WeightedSpine spine(Work(std::nullopt, kMiB), Life::kBrief);
  spine.Add("a", INT64_MAX);
  spine.Add("a", 1);
  EXPECT_TRUE(Fails(spine.Finish().status(), ErrorKind::kInvalidInput, {"2^63"}));
}

}  // namespace
}  // namespace weir::test
