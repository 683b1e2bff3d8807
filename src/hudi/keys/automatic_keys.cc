#include "hudi/keys/automatic_keys.h"

#include "columns/string_column.h"
#include "hudi/timeline/instant_time.h"

namespace weir::hudi {

AutomaticKeys::AutomaticKeys(const Context& context)
    : pool_(context.pool()),
      prefix_(Concat(FormatInstantTime(context.clock->Now(), TimeZone()), "_",
                     context.random->NextBits() >> 24, "_")) {}

ColumnPtr AutomaticKeys::Next(int64_t rows) {
  std::string key = std::format("{}{:012}", prefix_, given_.fetch_add(rows));
  StringColumnBuilder keys(pool_);
  keys.Reserve(rows, rows * key.size());
  for (int64_t row = 0; row < rows; ++row) {
    keys.Append(key);
    auto digit = key.rbegin();
    for (; *digit == '9'; ++digit) *digit = '0';
    ++*digit;
  }
  return keys.Finish();
}

}  // namespace weir::hudi
