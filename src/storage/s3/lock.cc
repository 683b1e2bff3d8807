#include <array>
#include <format>
#include <nlohmann/json.hpp>

#include "base/random.h"
#include "base/ticker.h"
#include "storage/lock_wait.h"
#include "storage/s3/files.h"

namespace weir::inline storage {
namespace {

using namespace std::chrono_literals;
using nlohmann::json;

constexpr auto kClockSkew = 500ms;  // As in Hudi.

std::string LeaseText(const std::string& owner, TimePoint until, bool expired) {
  return json{
      {"expired", expired}, {"validUntil", until.time_since_epoch().count()}, {"owner", owner}}
      .dump();
}

class ObjectLease : public StorageLock {
 public:
  ObjectLease(std::shared_ptr<S3Client> client, std::string key, std::shared_ptr<Clock> clock,
              std::chrono::milliseconds length)
      : client_(std::move(client)),
        key_(std::move(key)),
        clock_(std::move(clock)),
        length_(length) {}

  // Some stores ignore the condition of a delete, so the lease is overwritten instead. If that
  // fails, it runs out.
  ~ObjectLease() override {
    renewal_.reset();
    if (etag_.empty()) return;
    std::ignore =
        Guarded([&] { return client_->PutIf(key_, LeaseText(owner_, until_, true), etag_); });
  }

  // Succeeds only if the object still has `etag`.
  Result<bool> TakeFrom(const std::string& etag) {
    ARROW_RETURN_NOT_OK(Write(etag));
    if (!etag_.empty() && !client_->is_known_to_honour_conditions())
      ARROW_RETURN_NOT_OK(CheckStore());
    if (etag_.empty()) return false;
    renewal_.emplace(length_ / 10, [this] { return etag_.empty() ? Status::OK() : Write(etag_); });
    return true;
  }

  void LeaveToExpire() override {
    renewal_.reset();
    etag_.clear();
    until_ = TimePoint();
  }

  Status CheckHeld() const override {
    if (clock_->Now() + (length_ / 2) < until_.load()) return Status::OK();
    return Conflict("the lease on ", client_->Describe(key_), " could not be renewed in time");
  }

 private:
  // The lease keeps rivals out only if the store takes a condition that holds, and no other.
  Status CheckStore() {
    ARROW_RETURN_NOT_OK(Write(etag_));
    if (etag_.empty()) return Status::OK();
    return client_->CheckConditions(key_, LeaseText(owner_, until_, false));
  }

  Status Write(const std::string& over) {
    const TimePoint until = clock_->Now() + length_;
    ARROW_ASSIGN_OR_RAISE(const auto etag,
                          client_->PutIf(key_, LeaseText(owner_, until, false), over));
    etag_ = etag.value_or("");
    until_ = etag ? until : TimePoint();
    return Status::OK();
  }

  std::shared_ptr<S3Client> client_;
  std::string key_;
  std::shared_ptr<Clock> clock_;
  std::chrono::milliseconds length_;
  std::string owner_ = Random().NextUuid();
  std::atomic<TimePoint> until_;
  std::string etag_;  // Empty unless it is ours. While there is a renewal, only that touches it.
  std::optional<Ticker> renewal_;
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

Result<std::unique_ptr<StorageLock>> LockObject(const std::shared_ptr<S3Client>& client,
                                                const std::string& key,
                                                const std::shared_ptr<Clock>& clock,
                                                const Concurrency& options) {
  auto lease = std::make_unique<ObjectLease>(client, key, clock,
                                             std::chrono::seconds(options.lease_seconds));
  for (LockWait wait(options, 500ms);;) {
    ARROW_ASSIGN_OR_RAISE(const Holder holder, ReadHolder(*client, key));
    const TimePoint now = clock->Now();
    if (now - kClockSkew > holder.until) {
      ARROW_ASSIGN_OR_RAISE(const bool is_taken, lease->TakeFrom(holder.etag));
      if (is_taken) return lease;
    }
    ARROW_RETURN_NOT_OK(wait.For(
        std::format("another writer holds {}, on a lease of {} more", client->Describe(key),
                    std::chrono::ceil<std::chrono::seconds>(std::max(holder.until, now) - now))));
  }
}

}  // namespace weir::inline storage
