#include "hudi/record_seal.h"

#include "base/hash.h"
#include "codec/avro/container.h"

namespace weir::hudi {
namespace {

constexpr std::string_view kJsonSealStart = R"({"weir.crc32.v1":")";
// A container's sync marker may be any 16 bytes. It ends the header, and again the block.
constexpr std::string_view kSyncSealStart = "weir.c1:";
constexpr size_t kSyncBytes = kSyncSealStart.size() + kHex32Digits;

bool HasSealedSync(std::string_view bytes) {
  return avro::IsContainer(bytes) && bytes.size() >= kSyncBytes &&
         bytes.substr(bytes.size() - kSyncBytes).starts_with(kSyncSealStart);
}

struct SyncMarkers {
  size_t first;
  size_t last;

  explicit SyncMarkers(std::string_view container)
      : first(container.find(container.substr(container.size() - kSyncBytes))),
        last(container.size() - kSyncBytes) {}

  bool are_apart() const { return first + kSyncBytes <= last; }

  std::string SealOf(std::string_view container) const {
    const std::string_view block = container.substr(0, last).substr(first + kSyncBytes);
    return Concat(kSyncSealStart, Hex32(Crc32(block, Crc32(container.substr(0, first)))));
  }
};

}  // namespace

std::string SealJson(std::string object) {
  object.replace(0, 1, "\",");
  return object.insert(0, Concat(kJsonSealStart, Hex32(Crc32(object))));
}

std::string SealContainer(std::string container) {
  const SyncMarkers markers(container);
  const std::string seal = markers.SealOf(container);
  container.replace(markers.first, kSyncBytes, seal).replace(markers.last, kSyncBytes, seal);
  return container;
}

bool IsSealed(std::string_view bytes) {
  return bytes.starts_with(kJsonSealStart) || HasSealedSync(bytes);
}

Status VerifySeal(std::string_view bytes) {
  bool matches = true;
  if (bytes.starts_with(kJsonSealStart)) {
    bytes.remove_prefix(kJsonSealStart.size());
    matches =
        bytes.size() > kHex32Digits && bytes.starts_with(Hex32(Crc32(bytes.substr(kHex32Digits))));
  } else if (HasSealedSync(bytes)) {
    const SyncMarkers markers(bytes);
    matches = markers.are_apart() && bytes.ends_with(markers.SealOf(bytes));
  }
  if (matches) return Status::OK();
  return Corrupt("it is damaged: it does not match its checksum; restore it from a backup");
}

}  // namespace weir::hudi
