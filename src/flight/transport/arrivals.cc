#include "flight/transport/arrivals.h"

#include <arpa/inet.h>
#include <fcntl.h>
#include <linux/tcp.h>
#include <netinet/in.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include <filesystem>

#include "base/text.h"

namespace weir::flight {
namespace {

// In this time, loopback brings some megabytes.
constexpr Milliseconds kWatchInterval(3);

// The peer's address as gRPC spells it. Empty if it is no socket, or has no peer.
std::string PeerOfSocket(int socket) {
  sockaddr_in6 six{};
  socklen_t size = sizeof six;
  if (getpeername(socket, reinterpret_cast<sockaddr*>(&six), &size) != 0) return "";
  std::array<char, INET6_ADDRSTRLEN> host{};
  const bool is_six = six.sin6_family == AF_INET6;
  if (is_six && !IN6_IS_ADDR_V4MAPPED(&six.sin6_addr)) {
    inet_ntop(AF_INET6, &six.sin6_addr, host.data(), host.size());
    return Concat("ipv6:%5B", host.data(), "%5D:", ntohs(six.sin6_port));
  }
  sockaddr_in four{};
  std::memcpy(&four, &six, sizeof four);
  if (is_six) std::memcpy(&four.sin_addr, &six.sin6_addr.s6_addr[12], sizeof four.sin_addr);
  inet_ntop(AF_INET, &four.sin_addr, host.data(), host.size());
  return Concat("ipv4:", host.data(), ":", ntohs(four.sin_port));
}

std::map<std::string, int> SocketsByPeer() {
  std::map<std::string, int> sockets;
  for (const int descriptor : OpenDescriptors()) sockets[PeerOfSocket(descriptor)] = descriptor;
  return sockets;
}

// Leaves out the bytes that the kernel still holds.
std::optional<int64_t> BytesReadFrom(int socket) {
  tcp_info info{};
  socklen_t size = sizeof info;
  int unread = 0;
  if (getsockopt(socket, IPPROTO_TCP, TCP_INFO, &info, &size) != 0 ||
      ioctl(socket, FIONREAD, &unread) != 0) {
    return std::nullopt;
  }
  return static_cast<int64_t>(info.tcpi_bytes_received) - unread;
}

std::optional<int> LocalPort(int descriptor) {
  sockaddr_storage address{};
  socklen_t size = sizeof address;
  if (getsockname(descriptor, reinterpret_cast<sockaddr*>(&address), &size) != 0)
    return std::nullopt;
  if (address.ss_family == AF_INET) return ntohs(reinterpret_cast<sockaddr_in&>(address).sin_port);
  if (address.ss_family == AF_INET6)
    return ntohs(reinterpret_cast<sockaddr_in6&>(address).sin6_port);
  return std::nullopt;
}

}  // namespace

Arrivals::Arrivals(int64_t most_message_bytes)
    : most_message_bytes_(most_message_bytes),
      watcher_([this](const std::stop_token& stopping) { Watch(stopping); }) {}

Arrivals::Expectation Arrivals::Expect(const std::string& peer,
                                       std::function<void(Status)> refuse) {
  const MutexLock lock(mutex_);
  if (connections_.empty()) has_connections_.notify_one();
  const auto connection = connections_.try_emplace(peer).first;
  std::list<Awaited>& awaited = connection->second.awaited;
  const auto place = awaited.insert(awaited.end(), {std::move(refuse)});
  return {this, [this, connection, place](void*) {
            const MutexLock relock(mutex_);
            connection->second.awaited.erase(place);
            if (connection->second.awaited.empty()) connections_.erase(connection);
          }};
}

Status Arrivals::Arrived(const std::string& peer, int64_t bytes) {
  constexpr int64_t kFramingBytes = 256;  // With a 64th, it is more than HTTP/2 and TLS add.
  const MutexLock lock(mutex_);
  connections_.at(peer).arrived_bytes += bytes + (bytes / 64) + kFramingBytes;
  return bytes > most_message_bytes_ ? TooLarge() : Status::OK();
}

int64_t Arrivals::BytesSeen(const std::string& peer) {
  const MutexLock lock(mutex_);
  const auto connection = connections_.find(peer);
  return connection == connections_.end() ? 0 : connection->second.seen_bytes;
}

Status Arrivals::TooLarge() const {
  return Status::OutOfMemory("a message may have ", ByteSize(most_message_bytes_),
                             " with the server's --memory; send smaller batches, as with pyarrow's "
                             "max_chunksize");
}

void Arrivals::Watch(const std::stop_token& stopping) {
  MutexLock lock(mutex_);
  const auto has_any = [&]() REQUIRES(mutex_) { return !connections_.empty(); };
  while (has_connections_.wait(lock, stopping, has_any)) {
    Unlocked(mutex_, [] { std::this_thread::sleep_for(kWatchInterval); });
    RefuseExcess();
  }
}

int Arrivals::SocketOf(const std::string& peer) {
  if (!sockets_.contains(peer) || PeerOfSocket(sockets_[peer]) != peer) sockets_ = SocketsByPeer();
  return sockets_.contains(peer) ? sockets_[peer] : -1;
}

// The calls of one connection cannot be told apart, so the one that has waited longest answers for
// them.
void Arrivals::RefuseExcess() {
  Awaited* largest = nullptr;
  int64_t largest_bytes = 0;
  int64_t total = 0;
  for (auto& [peer, connection] : connections_) {
    if (!connection.socket) connection.socket = SocketOf(peer);
    const std::optional<int64_t> read = BytesReadFrom(*connection.socket);
    if (!read) continue;
    connection.first_read = connection.first_read.value_or(*read);
    connection.seen_bytes = *read - *connection.first_read;
    const int64_t balance = *read - connection.arrived_bytes;
    int64_t held = 0;
    for (Awaited& awaited : connection.awaited) {
      const int64_t start = std::min(awaited.start.value_or(balance), balance);
      awaited.start = start;
      if (!awaited.refuse) continue;
      const int64_t bytes = balance - start;
      if (bytes > (most_message_bytes_ * 5 / 4) * std::ssize(connection.awaited)) {
        std::exchange(awaited.refuse, nullptr)(TooLarge());
        continue;
      }
      held = std::max(held, bytes);
      if (bytes > largest_bytes) std::tie(largest, largest_bytes) = std::pair(&awaited, bytes);
    }
    total += held;
  }
  if (largest == nullptr || total <= 2 * most_message_bytes_) return;
  std::exchange(largest->refuse, nullptr)(
      Unavailable("too many large messages are on their way in, over this connection or all; "
                  "smaller batches avoid this"));
}

std::vector<int> OpenDescriptors() {
  std::vector<int> descriptors;
  std::error_code error;
  for (std::filesystem::directory_iterator file("/proc/self/fd", error), end; !error && file != end;
       file.increment(error)) {
    if (const auto number = ParseNumber<int>(file->path().filename().native()))
      descriptors.push_back(*number);
  }
  return descriptors;
}

void CutConnections(int port) {
  for (const int descriptor : OpenDescriptors()) {
    if (LocalPort(descriptor) != port) continue;
    // Its number may pass to another socket at any time, but a copy's cannot.
    const int copy = fcntl(descriptor, F_DUPFD_CLOEXEC, 0);
    if (copy < 0) continue;
    if (LocalPort(copy) == port) shutdown(copy, SHUT_RDWR);
    close(copy);
  }
}

}  // namespace weir::flight
