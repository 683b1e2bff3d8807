#include <fcntl.h>
#include <netinet/in.h>
#include <sys/socket.h>
#include <unistd.h>

#include <filesystem>

#include "base/text.h"
#include "flight/transport/arrivals.h"

namespace weir::flight {
namespace {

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
