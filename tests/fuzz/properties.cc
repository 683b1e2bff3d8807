// The input is `hoodie.properties`.

#include "base/text.h"
#include "fuzz.h"
#include "hudi/properties/table_config.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace weir;
  const auto properties = hudi::ParseProperties(fuzz::AsText(data, size));
  fuzz::RequireOkOrRefused(properties.status());
  if (!properties.ok()) return 0;
  for (const auto& [key, value] : *properties) {
    fuzz::Require(IsUtf8(key) && IsUtf8(value), "a property is not UTF-8");
  }
  const auto again = hudi::ParseProperties(hudi::FormatProperties(*properties));
  fuzz::Require(again.ok() && *again == *properties, "formatting changed the properties");
  hudi::HasValidChecksum(*properties);
  fuzz::RequireOkOrRefused(hudi::FromProperties(*properties).status());
  return 0;
}
