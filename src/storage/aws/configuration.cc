#include "storage/aws/configuration.h"

#include <aws/core/Aws.h>
#include <aws/core/client/RetryStrategy.h>
#include <aws/core/platform/Environment.h>

#include <algorithm>
#include <mutex>

#include "base/text.h"
#include "storage/certificates.h"

namespace weir::inline storage {
namespace {

using Aws::Client::ClientConfiguration;
using Aws::Environment::GetEnv;
using SdkError = Aws::Client::AWSError<Aws::Client::CoreErrors>;

// The SDK's own retries cannot be told about a conflict of conditional puts or a short download.
struct NoRetries : Aws::Client::RetryStrategy {
  bool ShouldRetry(const SdkError& /*error*/, long /*retries*/) const override { return false; }
  long CalculateDelayBeforeNextRetry(const SdkError& /*error*/, long /*retries*/) const override {
    return 0;
  }
};

// Empty for AWS itself.
std::string EndpointOf(std::string_view service, const ClientConfiguration& config) {
  const std::string own = GetEnv(Concat("AWS_ENDPOINT_URL_", service).c_str());
  return own.empty() ? AwsSetting("AWS_ENDPOINT_URL", config, "endpoint_url") : own;
}

}  // namespace

void StartAwsSdk() {
  static std::once_flag started;
  // Never shut down: another thread, or the program that embeds us, may be using it at exit.
  std::call_once(started, [] { Aws::InitAPI({}); });
}

void ConfigureAws(const AwsOptions& options, std::string_view service,
                  ClientConfiguration& config) {
  config.disableIMDS = config.credentialProviderConfig.imdsConfig.disableImds =
      ToLower(GetEnv("AWS_EC2_METADATA_DISABLED")) == "true";
  if (!options.region.empty()) config.region = options.region;
  config.endpointOverride =
      options.endpoint.empty() ? EndpointOf(service, config) : options.endpoint;
  config.caFile = options.ca_bundle.empty() ? AwsSetting("AWS_CA_BUNDLE", config, "ca_bundle")
                                            : options.ca_bundle;
  if (config.caFile.empty()) config.caFile = SystemCaBundle();
  config.allowSystemProxy = true;
  config.retryStrategy = std::make_shared<NoRetries>();
  config.connectTimeoutMs = 5'000;
  config.requestTimeoutMs = 30'000;  // Without a byte.
}

ClientConfiguration ConfigureSts(ClientConfiguration config) {
  config.endpointOverride = EndpointOf("STS", config);
  config.retryStrategy = std::make_shared<Aws::Client::StandardRetryStrategy>();
  return config;
}

std::string AwsSetting(const char* variable, const ClientConfiguration& config,
                       const char* property) {
  return ClientConfiguration::LoadConfigFromEnvOrProfileCaseSensitive(
      variable, config.profileName, property, {}, "", [](const char* text) { return text; });
}

Status CheckEndpointAllowed(const AwsOptions& options, const ClientConfiguration& config) {
  if (options.allows_http || !ToLower(config.endpointOverride).starts_with("http://"))
    return Status::OK();
  return InvalidInput(
      "the endpoint is not https://, and aws_allow_http is false; change one of them");
}

Result<std::optional<int>> MostAwsAttempts(const ClientConfiguration& config) {
  constexpr int kMostAttempts = 20;
  const std::string most = AwsSetting("AWS_MAX_ATTEMPTS", config, "max_attempts");
  if (most.empty()) return std::nullopt;
  const int attempts = std::min(ParseNumber<int>(most).value_or(0), kMostAttempts);
  if (attempts < 1) return InvalidInput("AWS_MAX_ATTEMPTS must be 1 or more, not ", Quoted(most));
  return attempts;
}

}  // namespace weir::inline storage
