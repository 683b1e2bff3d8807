#pragma once

#include <vector>

// gRPC does not give out its sockets, so they are found among the process's descriptors.
namespace weir::flight {

// Of every kind. Any may have been closed by the time that it is used.
std::vector<int> OpenDescriptors();

// Shuts down every socket of this process whose own end has that port, so that reads and writes on
// it fail. Their owner still closes them.
void CutConnections(int port);

}  // namespace weir::flight
