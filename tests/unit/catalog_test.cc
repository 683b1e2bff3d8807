// The sync's pool, and its planner on a catalog in memory. tests/hive has the real ones.

#include <future>
#include <thread>

#include "catalog/table_sync.h"
#include "support.h"
#include "table/table_factory.h"

namespace weir::test {
namespace {

using namespace catalog;  // NOLINT(google-build-using-namespace)
using ::testing::ElementsAre;

class FakeCatalog : public CatalogReader, public CatalogWriter {
 public:
  Result<bool> HasDatabase() override { return true; }
  Result<std::optional<TableDefinition>> FindTable(const std::string&) override { return table; }
  Result<std::vector<Values>> ListPartitions(const TableDefinition&, bool) override {
    std::vector<Values> all;
    all.reserve(partitions.size());
    for (const auto& [values, location] : partitions) all.push_back(values);
    return all;
  }
  Result<std::vector<Partition>> FindPartitions(const TableDefinition&,
                                                std::span<const Values> wanted) override {
    std::vector<Partition> found;
    for (const Values& values : wanted) {
      if (partitions.contains(values)) found.push_back({values, partitions.at(values)});
    }
    return found;
  }
  bool finds_many_at_once() const override { return true; }

  Status CreateDatabase() override { return Status::OK(); }
  Status CreateTable(const TableDefinition& created) override {
    table = created;
    return Status::OK();
  }
  Status AlterTable(const TableDefinition&, const TableChange& change) override {
    if (!table) return Status::Invalid("no table");
    for (const auto& [key, value] : change.parameters) table->parameters[key] = value;
    return Status::OK();
  }
  Status DropTable(const TableDefinition&) override { return Status::Invalid("not expected"); }
  Status ChangePartitions(const TableDefinition&, PartitionChange,
                          std::span<const Partition> changed) override {
    const std::scoped_lock lock(mutex);
    if (++batches == failing_batch) return Status::IOError("the catalog failed");
    for (const Partition& partition : changed) partitions[partition.values] = partition.location;
    return Status::OK();
  }
  size_t MostAtOnce(PartitionChange) const override { return SIZE_MAX; }

  std::mutex mutex;
  std::optional<TableDefinition> table;
  std::map<Values, std::string> partitions;
  int batches = 0;
  int failing_batch = 0;
};

class SyncTest : public TableTest {
 protected:
  Result<std::vector<SyncedTable>> SyncToFake(const Table& table) {
    const Context context = TableFactory::PartsOf(table).first;
    const auto client =
        Must(Client::Make(policy_, budget_, [&] { return Session{catalog_, catalog_}; }));
    return SyncSnapshot(*client, context, Must(Snapshot::Load(context)).value_or(Snapshot()),
                        policy_, {});
  }

  const TableOptions shape_{
      .key = {"id"}, .partition_by = {"part"}, .table_type = TableType::kCopyOnWrite};
  SyncPolicy policy_{.name = "t"};
  std::shared_ptr<FakeCatalog> catalog_ = std::make_shared<FakeCatalog>();
};

TEST_F(SyncTest, AWriteThatBeganBeforeTheLastSyncIsNotMissed) {
  const Table table = Open(shape_);
  const Table rival = Must(Table::Open(root_));
  Must(table.Upsert(SimpleRows(R"([[1, "a", 0]])")));
  Meanwhile([&] {
    Must(rival.Upsert(SimpleRows(R"([[1, "quick", 0]])")));
    EXPECT_THAT(Must(SyncToFake(rival))[0].added, ElementsAre("part=a", "part=quick"));
  });
  Must(table.Upsert(SimpleRows(R"([[1, "slow", 0]])")));
  storage_->Forget();
  EXPECT_THAT(Must(SyncToFake(table))[0].added, ElementsAre("part=slow"));
  EXPECT_THAT(storage_->Paths("List"), ::testing::Each(::testing::StartsWith(".hoodie")));
}

TEST_F(SyncTest, AFailedBatchStopsTheRestAndHoldsTheTimeBack) {
  std::string json = R"([[1, "p", 0])";
  for (int i = 1; i < 200; ++i) json += Concat(", [1, \"p", i, "\", 0]");
  const Table table = Open(shape_);
  Must(table.Upsert(SimpleRows(json + "]")));
  policy_.batch_size = 50;
  policy_.is_parallel = false;
  catalog_->failing_batch = 2;
  EXPECT_TRUE(
      Fails(SyncToFake(table).status(), ErrorKind::kSystem, {"default.t", "the catalog failed"}));
  EXPECT_EQ(catalog_->batches, 2);
  policy_.is_parallel = true;
  EXPECT_EQ(Must(SyncToFake(table))[0].added.size(), 150U);
  EXPECT_EQ(catalog_->partitions.size(), 200U);
}

TEST_F(SyncTest, AProgramWithoutTheHookIsToldBeforeItWrites) {
  const Status status =
      Open(shape_)
          .Upsert(SimpleRows(R"([[1, "a", 0]])"), {.sync_to = {"thrift://127.0.0.1"}})
          .status();
  EXPECT_TRUE(Fails(status, ErrorKind::kInvalidInput, {"Weir::catalog"}));
  EXPECT_THAT(Files(""), IsEmpty());
}

TEST(SessionPoolTest, RefusesASizeBelowOne) {
  for (const int size : {0, -1}) {
    EXPECT_TRUE(
        Fails(SessionPool::Make(size, nullptr).status(), ErrorKind::kInvalidInput, {"at least 1"}));
  }
}

TEST(SessionPoolTest, BorrowingWaitsForAReturnOrAClose) {
  std::vector<std::weak_ptr<FakeCatalog>> made;
  const auto pool = Must(SessionPool::Make(1, [&] {
    const auto fake = std::make_shared<FakeCatalog>();
    made.emplace_back(fake);
    return Session{fake};
  }));
  const auto borrow = [&] {
    return std::async(std::launch::async, [&] { return pool->Borrow(); });
  };
  SessionPool::Loan loan = Must(pool->Borrow());
  auto second = borrow();
  EXPECT_EQ(second.wait_for(std::chrono::milliseconds(50)), std::future_status::timeout);
  loan = nullptr;
  loan = Must(second.get());

  auto third = borrow();
  pool->Close();
  pool->Close();
  EXPECT_FALSE(third.get().ok());
  ASSERT_EQ(made.size(), 1U);
  EXPECT_FALSE(made[0].expired());
  loan = nullptr;
  EXPECT_TRUE(made[0].expired());
}

}  // namespace
}  // namespace weir::test
