// The input is `hoodie.properties`.

#include "base/utf8.h"
#include "format/table_config.h"
#include "fuzz.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace weir;
  const auto properties = ParseProperties(fuzz::AsText(data, size));
  fuzz::RequireOkOrRefused(properties.status());
  if (!properties.ok()) return 0;
  for (const auto& [key, value] : *properties) {
    fuzz::Require(IsUtf8(key) && IsUtf8(value), "a property is not UTF-8");
  }
  const auto again = ParseProperties(FormatProperties(*properties));
  fuzz::Require(again.ok() && *again == *properties, "formatting changed the properties");
  HasValidChecksum(*properties);
  fuzz::RequireOkOrRefused(FromProperties(*properties).status());
  return 0;
}
