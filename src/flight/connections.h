#pragma once

namespace weir::flight {

// Shuts down every socket of this process whose own end has that port, so that reads and writes on
// it fail. Their owner still closes them.
void CutConnections(int port);

}  // namespace weir::flight
