#include <algorithm>

#include "ingest/sources/source.h"
#include "storage/storage.h"

namespace weir::ingest {
namespace {

// Takes `prefix` and at least that many digits off the front, or else nothing.
bool TakeNumbered(std::string_view& name, std::string_view prefix, size_t least_digits) {
  if (!name.starts_with(prefix)) return false;
  const size_t end = std::min(name.find_first_not_of("0123456789", prefix.size()), name.size());
  if (end - prefix.size() < least_digits) return false;
  name.remove_prefix(end);
  return true;
}

}  // namespace

bool IsFullLoad(std::string_view path) {
  std::string_view name = NameOf(path);
  if (TakeNumbered(name, "SEGMENT", 1)) return name.starts_with("_LOAD0");
  return name.starts_with("LOAD0") || (TakeNumbered(name, "LOAD_", 1) && name.starts_with("_000"));
}

std::string_view TimedNameOf(std::string_view path) {
  std::string_view rest = NameOf(path);
  return TakeNumbered(rest, "", 8) && TakeNumbered(rest, "-", 9) ? NameOf(path) : "";
}

}  // namespace weir::ingest
