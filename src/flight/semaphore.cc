#include "flight/semaphore.h"

namespace weir::flight {

Semaphore::Pass Semaphore::Enter(const std::stop_token& cancelled,
                                 std::optional<Milliseconds> patience, int64_t units) {
  constexpr std::chrono::years kForever(10);
  units = std::min(units, capacity_);
  MutexLock lock(mutex_);
  const auto place = line_.emplace(line_.end());
  ++waiting_;
  const auto is_due = [&]() REQUIRES(mutex_) {
    return place == line_.begin() && taken_ + units <= capacity_;
  };
  const bool has_turn = place->wait_for(lock, cancelled, patience.value_or(kForever), is_due);
  --waiting_;
  line_.erase(place);
  WakeFirst();
  if (!has_turn) return nullptr;
  taken_ += units;
  lock.unlock();
  return {this, [this, units](void*) {
            const MutexLock relock(mutex_);
            taken_ -= units;
            WEIR_ASSERT(taken_ >= 0);
            WakeFirst();
          }};
}

Result<Semaphore::Pass> AwaitTurn(Semaphore& semaphore, const Call& call,
                                  std::optional<Milliseconds> patience, std::string_view full) {
  Semaphore::Pass pass = semaphore.Enter(call.stop.get_token(), patience);
  if (call.stop.stop_requested()) return CallCancelled();
  if (pass == nullptr) return Unavailable("the server has as many ", full, " as it may");
  return pass;
}

Result<Semaphore::Pass> TableSemaphore::Enter(const Call& call, const std::string& table) {
  struct Turn {
    std::shared_ptr<Semaphore> of_table;
    Semaphore::Pass at_table;
    Semaphore::Pass at_all;
  };
  auto turn = std::make_shared<Turn>();
  {
    const MutexLock lock(mutex_);
    std::erase_if(tables_, [](const auto& entry) { return entry.second.expired(); });
    turn->of_table = tables_[table].lock();
    if (turn->of_table == nullptr) tables_[table] = turn->of_table = std::make_shared<Semaphore>(1);
  }
  turn->at_table = turn->of_table->Enter(call.stop.get_token(), std::nullopt);
  if (turn->at_table) turn->at_all = all_.Enter(call.stop.get_token(), std::nullopt);
  if (call.stop.stop_requested()) return CallCancelled();
  return turn;
}

}  // namespace weir::flight
