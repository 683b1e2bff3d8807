#pragma once

#include <condition_variable>
#include <list>
#include <thread>
#include <vector>

#include "base/mutex.h"
#include "flight/transport/call.h"

namespace weir::flight {

// Bounds the messages that are half received. gRPC takes in all of a message before it looks at its
// size, and when its memory runs out, it ends streams of any client. So this asks the kernel how
// much has come over each connection on which a message is awaited. Thread-safe.
class Arrivals {
 public:
  explicit Arrivals(int64_t most_message_bytes);

  // A message is awaited until this is destroyed, which must be before the Arrivals are.
  using Expectation = std::shared_ptr<void>;
  // `peer` is as gRPC gives it. `refuse` is called at most once, on another thread, if the call
  // must end. It must not wait.
  Expectation Expect(const std::string& peer, std::function<void(Status)> refuse);
  // For each message that has come whole, while it is still expected. Fails if it is too large.
  Status Arrived(const std::string& peer, int64_t bytes);
  // It grows while bytes come over a connection on which a message is expected.
  int64_t BytesSeen(const std::string& peer);

 private:
  struct Awaited {
    std::function<void(Status)> refuse;
    std::optional<int64_t> start;  // The connection's balance when it was first looked at.
  };
  struct Connection {
    std::optional<int> socket;
    std::optional<int64_t> first_read;  // What had come when it was first looked at.
    int64_t seen_bytes = 0;             // What has come since `first_read`.
    int64_t arrived_bytes = 0;
    std::list<Awaited> awaited;
  };

  void Watch(const std::stop_token& stopping);
  int SocketOf(const std::string& peer) REQUIRES(mutex_);  // -1 if the connection has closed.
  void RefuseExcess() REQUIRES(mutex_);
  Status TooLarge() const;

  const int64_t most_message_bytes_;
  Mutex mutex_;
  std::condition_variable_any has_connections_;
  std::map<std::string, Connection> connections_ GUARDED_BY(mutex_);
  // By peer, when they were last looked for.
  std::map<std::string, int> sockets_ GUARDED_BY(mutex_);
  std::jthread watcher_;
};

// All descriptors of the process, among which to find the sockets that gRPC does not give out. Any
// may have been closed by the time that it is used.
std::vector<int> OpenDescriptors();

// Shuts down every socket of this process whose own end has that port, so that reads and writes on
// it fail. Their owner still closes them.
void CutConnections(int port);

}  // namespace weir::flight
