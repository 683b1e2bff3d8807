#include "monitor/address.h"

#include "base/text.h"

namespace weir::monitor {

Result<Address> Address::Parse(const std::string& flag, const std::string& text) {
  const size_t colon = text.rfind(':');
  const auto port = ParseNumber<uint16_t>(std::string_view(text).substr(colon + 1));
  const std::string host = text.substr(0, colon);
  if (colon == std::string::npos || !port || host.empty() ||
      (host.find(':') != std::string::npos && !host.starts_with('[')))
    return InvalidInput(flag, " takes HOST:PORT, such as 127.0.0.1:8815 or [::1]:8815, not ",
                        Quoted(text));
  return Address{host == "localhost" ? "127.0.0.1" : host, *port};
}

}  // namespace weir::monitor
