#pragma once

#include <string>
#include <string_view>

#include "base/errors.h"

// A seal is a checksum within a small file, of all its other bytes. It stands where Hudi ignores
// it, and where it is lost when Hudi writes the record anew. docs/reference/format.md gives the
// forms.
namespace weir::hudi {

// The member that SealJson adds.
constexpr const char* kSealMember = "weir.crc32.v1";

// `object` is the text of a JSON object that has a member.
std::string SealJson(std::string object);
// `container` is an Avro container with one block.
std::string SealContainer(std::string container);

bool IsSealed(std::string_view bytes);
// Bytes without a seal pass.
Status VerifySeal(std::string_view bytes);

}  // namespace weir::hudi
