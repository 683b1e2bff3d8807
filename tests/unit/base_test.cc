#include <arrow/util/base64.h>

#include <atomic>
#include <barrier>

#include "base/mutex.h"
#include "base/text.h"
#include "config/options.h"
#include "support.h"

namespace weir::test {
namespace {

TEST(Executor, RunsNestedLoopsOnNoMoreThanItsThreads) {
  Executor executor(3);
  Mutex mutex;
  std::set<std::thread::id> threads;
  std::vector<int> calls(400);
  Must(executor.ParallelFor(20, [&](size_t outer) {
    return executor.ParallelFor(20, [&](size_t inner) {
      const MutexLock lock(mutex);
      threads.insert(std::this_thread::get_id());
      ++calls[(outer * 20) + inner];
      return Status::OK();
    });
  }));
  EXPECT_EQ(calls, std::vector<int>(400, 1));
  EXPECT_LE(threads.size(), 3U);
}

TEST(Executor, RunsNoMoreAtOnceThanItIsTold) {
  Executor executor(8);
  std::atomic<int> running = 0;
  std::atomic<int> done = 0;
  Must(executor.ParallelFor(200, 3, [&](size_t) {
    EXPECT_LE(++running, 3);
    std::this_thread::sleep_for(std::chrono::microseconds(100));
    --running;
    ++done;
    return Status::OK();
  }));
  EXPECT_EQ(done, 200);
}

TEST(Executor, ReturnsTheFirstFailureEvenIfItWasThrown) {
  Executor executor(2);
  std::barrier both_running(2);
  std::atomic<int> started = 0;
  const Status status = executor.ParallelFor(100, [&](size_t index) -> Status {
    ++started;
    both_running.arrive_and_wait();
    throw std::runtime_error(Concat("failure ", index));
  });
  EXPECT_EQ(status.message(), "failure 0");
  EXPECT_EQ(started, 2);
}

TEST(Base64, AgreesWithArrowAndRefusesOtherText) {
  std::mt19937_64 random = SeededRandom();
  for (std::string bytes; bytes.size() < 40; bytes += static_cast<char>(random())) {
    EXPECT_EQ(Base64Encode(bytes), arrow::util::base64_encode(bytes));
    EXPECT_EQ(Base64Decode(Base64Encode(bytes)), bytes);
  }
  for (const char* bad : {"abc", "ab c", "a===", "=abc"}) EXPECT_FALSE(Base64Decode(bad)) << bad;
}

TEST(Text, OrdersAsJavaDoes) {
  EXPECT_TRUE(LessInUtf16("\U0001F600", "\uFFEE"));
  EXPECT_FALSE(LessInUtf16("\uFFEE", "\U0001F600"));
  EXPECT_TRUE(LessInUtf16("\uD7FF", "\U0001F600"));
  EXPECT_TRUE(LessInUtf16("a", "ab"));
  EXPECT_FALSE(LessInUtf16("a", "a"));
}

TEST(Options, TakesHudisNamesAndSizes) {
  const Options options =
      Must(ParseOptions({.settings = {{"hoodie.datasource.write.recordkey.field", "a, b"},
                                      {"hoodie.datasource.write.precombine.field", "ts"},
                                      {"hoodie.datasource.write.table.type", "COPY_ON_WRITE"},
                                      {"hoodie.parquet.max.file.size", "3M"},
                                      {"hoodie.parquet.small.file.limit", "0"}}}));
  EXPECT_THAT(options.table.key, ElementsAre("a", "b"));
  EXPECT_THAT(options.table.ordering_by, ElementsAre("ts"));
  EXPECT_EQ(options.table.table_type, TableType::kCopyOnWrite);
  EXPECT_EQ(options.tuning.target_file_bytes, 3 << 20);
  EXPECT_EQ(options.tuning.small_file_bytes, 0);
}

TEST(Options, RefusesWhatItDoesNotUnderstand) {
  const auto refuses = [](const TableOptions& options, const std::string& part) {
    return Fails(ParseOptions(options).status(), ErrorKind::kInvalidInput, {part});
  };
  EXPECT_TRUE(refuses({.settings = {{"hoodie.nonsense", "1"}}}, "hoodie.nonsense"));
  for (const char* size : {"big", "-1", "1.5X", "99999999999999999G", "0"}) {
    EXPECT_TRUE(refuses({.settings = {{"hoodie.parquet.max.file.size", size}}}, size));
  }
  EXPECT_TRUE(
      refuses({.key = {"a"}, .settings = {{"hoodie.datasource.write.recordkey.field", "b"}}},
              "in agreement"));
  EXPECT_TRUE(refuses({.table_version = 7}, "6, 8 or 9"));
  EXPECT_TRUE(refuses({.buckets = 0}, "buckets"));
}

}  // namespace
}  // namespace weir::test
