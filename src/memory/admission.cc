#include "memory/admission.h"

#include <algorithm>

#include "base/errors.h"

namespace weir::inline memory {
namespace {

thread_local std::thread::id holder_of_thread = std::this_thread::get_id();

}  // namespace

void Admission::ActFor(std::thread::id owner) { holder_of_thread = owner; }

Lease::~Lease() {
  if (from_ != nullptr) from_->End(*this);
}

Lease Admission::Admit(int64_t task_bytes, int most_tasks, int64_t workable,
                       const std::stop_token& cancelled) {
  task_bytes = std::clamp<int64_t>(task_bytes, 1, workable);
  const std::thread::id holder = holder_of_thread;
  MutexLock lock(mutex_);
  if (!holders_.contains(holder)) WaitForTurn(task_bytes, workable, cancelled, lock);
  const int64_t room = std::min(workable - leased_, workable / 100 * kMostPercent);
  const int64_t tasks = std::max<int64_t>(std::min<int64_t>(room / task_bytes, most_tasks), 1);
  holders_.insert(holder);
  leased_ += tasks * task_bytes;
  return {*this, tasks * task_bytes, static_cast<int>(tasks), holder};
}

void Admission::WaitForTurn(int64_t bytes, int64_t workable, const std::stop_token& cancelled,
                            MutexLock& lock) {
  const uint64_t ticket = tickets_given_++;
  changed_.wait(lock, [&] { return tickets_served_ == ticket; });
  const auto fits = [&] { return leased_ + bytes <= workable; };
  for (int64_t seen = activity_;
       !changed_.wait_for(lock, cancelled, std::chrono::seconds(1), fits);) {
    if (cancelled.stop_requested() || std::exchange(seen, activity_) == activity_) break;
  }
  WEIR_ASSERT(tickets_served_ == ticket);
  ++tickets_served_;
  changed_.notify_all();
}

std::optional<Lease> Admission::TryLease(int64_t bytes, int64_t workable) {
  const MutexLock lock(mutex_);
  if (leased_ + bytes > workable) return std::nullopt;
  holders_.insert(std::thread::id());
  leased_ += bytes;
  return Lease(*this, bytes, 1, std::thread::id());
}

void Admission::End(const Lease& lease) {
  const MutexLock lock(mutex_);
  WEIR_ASSERT(holders_.contains(lease.holder_) && leased_ >= lease.bytes_);
  holders_.erase(holders_.find(lease.holder_));
  leased_ -= lease.bytes_;
  changed_.notify_all();
}

}  // namespace weir::inline memory
