#pragma once

#include <map>
#include <string>

#include "base/errors.h"

namespace weir::inline storage {

using StorageOptions = std::map<std::string, std::string>;

// What is empty comes from the environment.
struct S3Options {
  std::string region;
  std::string endpoint;
  std::string access_key;
  std::string secret_key;
  std::string session_token;
  std::string ca_bundle;
  bool allows_http = true;

  // The keys, and the words for true and false, are those of delta-rs. No error shows a value.
  static Result<S3Options> Parse(const StorageOptions& given);
};

// The file of the authorities that this machine trusts. Empty if none is found.
std::string SystemCaBundle();

}  // namespace weir::inline storage
