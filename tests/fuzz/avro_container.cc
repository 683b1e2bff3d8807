// The input is a file of the timeline.

#include <nlohmann/json.hpp>

#include "codec/avro/container.h"
#include "fuzz.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace weir;
  fuzz::RequireOkOrRefused(avro::ReadContainer(fuzz::AsText(data, size)).status());
  return 0;
}
