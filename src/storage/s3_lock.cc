#include "storage/s3_lock.h"

#include <array>
#include <format>
#include <nlohmann/json.hpp>
#include <thread>

#include "base/random.h"

namespace weir {
namespace {

using namespace std::chrono_literals;
using nlohmann::json;

// The first two are Hudi's.
constexpr auto kLease = 300s;
constexpr auto kClockSkew = 500ms;
constexpr auto kMostWait = 30s;

std::string LeaseText(const std::string& owner, TimePoint until, bool expired) {
  return json{
      {"expired", expired}, {"validUntil", until.time_since_epoch().count()}, {"owner", owner}}
      .dump();
}

struct ObjectLease : StorageLock {
  std::shared_ptr<S3Client> client;
  std::string key;
  std::shared_ptr<Clock> clock;
  std::string owner = Random().NextUuid();
  TimePoint until;
  std::string etag;  // Empty until it is taken.

  // Some stores ignore the condition of a delete, so the lease is overwritten instead. If that
  // fails, it runs out.
  ~ObjectLease() override {
    if (etag.empty()) return;
    std::ignore = Guarded([&] { return client->PutIf(key, LeaseText(owner, until, true), etag); });
  }

  void LeaveToExpire() override { etag.clear(); }

  Status CheckHeld() const override {
    if (clock->Now() < until - (kLease / 2)) return Status::OK();
    return MakeError(ErrorKind::kConflict,
                     "the lease on " + client->Describe(key) +
                         " is running out; nothing was committed, so try again");
  }
};

struct Holder {
  TimePoint until;  // In the past if there is none.
  std::string etag;
};

Result<Holder> ReadHolder(const S3Client& client, const std::string& key) {
  std::array<uint8_t, 4096> bytes{};
  const Result<S3Client::Download> got = client.Get(key, std::nullopt, bytes);
  if (!got.ok()) {
    if (KindOf(got.status()) == ErrorKind::kNotFound) return Holder();
    return got.status();
  }
  try {
    const json lease = json::parse(bytes.begin(), bytes.begin() + got->bytes);
    const std::chrono::milliseconds until(lease.at("validUntil").get<int64_t>());
    return Holder{lease.at("expired").get<bool>() ? TimePoint() : TimePoint(until), got->etag};
  } catch (const json::exception&) {
    return Corrupt(client.Describe(key), " is damaged; delete it while nothing writes");
  }
}

}  // namespace

Result<std::unique_ptr<StorageLock>> LockObject(std::shared_ptr<S3Client> client, std::string key,
                                                std::shared_ptr<Clock> clock) {
  auto lease = std::make_unique<ObjectLease>();
  lease->client = std::move(client);
  lease->key = std::move(key);
  lease->clock = std::move(clock);
  const TimePoint start = lease->clock->Now();
  for (auto pause = 20ms;; pause = std::min(2 * pause, 1000ms)) {
    ARROW_ASSIGN_OR_RAISE(const Holder holder, ReadHolder(*lease->client, lease->key));
    const TimePoint now = lease->clock->Now();
    if (now - kClockSkew > holder.until) {
      lease->until = now + kLease;
      ARROW_ASSIGN_OR_RAISE(
          const auto etag,
          lease->client->PutIf(lease->key, LeaseText(lease->owner, lease->until, false),
                               holder.etag));
      lease->etag = etag.value_or("");
      if (etag) return lease;
    }
    if (now - start > kMostWait) {
      return MakeError(
          ErrorKind::kConflict,
          std::format("another writer holds {}, for {} more at most; try again",
                      lease->client->Describe(lease->key),
                      std::chrono::ceil<std::chrono::seconds>(std::max(holder.until, now) - now)));
    }
    std::this_thread::sleep_for(pause);
  }
}

}  // namespace weir
