#include "storage/s3_client.h"

#include <aws/core/Aws.h>
#include <aws/core/auth/AWSCredentials.h>
#include <aws/core/client/RetryStrategy.h>
#include <aws/core/platform/Environment.h>
#include <aws/core/utils/HashingUtils.h>
#include <aws/core/utils/stream/PreallocatedStreamBuf.h>
#include <aws/s3/S3Client.h>
#include <aws/s3/model/AbortMultipartUploadRequest.h>
#include <aws/s3/model/CompleteMultipartUploadRequest.h>
#include <aws/s3/model/CreateMultipartUploadRequest.h>
#include <aws/s3/model/DeleteObjectRequest.h>
#include <aws/s3/model/DeleteObjectsRequest.h>
#include <aws/s3/model/GetObjectRequest.h>
#include <aws/s3/model/HeadObjectRequest.h>
#include <aws/s3/model/ListObjectsV2Request.h>
#include <aws/s3/model/PutObjectRequest.h>
#include <aws/s3/model/UploadPartRequest.h>

#include <algorithm>
#include <mutex>
#include <thread>

#include "base/interrupt.h"
#include "base/random.h"
#include "base/text.h"

namespace weir {
namespace {

namespace model = Aws::S3::Model;
using Aws::Client::ClientConfiguration;
using Aws::Http::HttpResponseCode;
using SdkError = Aws::Client::AWSError<Aws::Client::CoreErrors>;

constexpr const char* kOwner = "weir";
// User metadata that names the call which wrote an object.
constexpr const char* kTagKey = "weir-put";
constexpr int kDefaultAttempts = 8;
constexpr int kMostAttempts = 20;
// With one more attempt, this is still less than what CheckHeld leaves of the default lease.
constexpr std::chrono::seconds kMostRetryTime(100);

// The SDK's own retries cannot be told about a conflict of conditional puts or a short download.
struct NoRetries : Aws::Client::RetryStrategy {
  bool ShouldRetry(const SdkError& /*error*/, long /*retries*/) const override { return false; }
  long CalculateDelayBeforeNextRetry(const SdkError& /*error*/, long /*retries*/) const override {
    return 0;
  }
};

bool IsTransient(const Aws::S3::S3Error& error) {
  const int code = static_cast<int>(error.GetResponseCode());
  if (error.GetResponseCode() == HttpResponseCode::NOT_IMPLEMENTED) return false;
  return error.ShouldRetry() || code >= 500 || code == 429 ||
         error.GetExceptionName() == "ConditionalRequestConflict" ||
         error.GetExceptionName() == "BadDigest";
}

// A stream over memory of the caller's.
class SpanStream : public Aws::IOStream {
 public:
  SpanStream(uint8_t* data, size_t size) : Aws::IOStream(nullptr), buffer_(data, size) {
    rdbuf(&buffer_);
  }

 private:
  Aws::Utils::Stream::PreallocatedStreamBuf buffer_;
};

template <typename Request>
void SetContent(Request& request, std::string_view content) {
  auto* bytes = reinterpret_cast<uint8_t*>(const_cast<char*>(content.data()));
  const auto body = std::make_shared<SpanStream>(bytes, content.size());
  using Aws::Utils::HashingUtils;
  request.SetContentMD5(HashingUtils::Base64Encode(HashingUtils::CalculateMD5(*body)));
  request.SetContentLength(std::ssize(content));
  request.SetBody(body);
}

// Listings are asked for with escaped keys, since XML cannot carry every character.
std::string Unescape(std::string key) {
  std::ranges::replace(key, '+', ' ');
  return UnescapePercent(key);
}

std::string Setting(const char* variable, const ClientConfiguration& config, const char* property) {
  return ClientConfiguration::LoadConfigFromEnvOrProfileCaseSensitive(
      variable, config.profileName, property, {}, "", [](const char* text) { return text; });
}

Aws::S3::S3ClientConfiguration Configure(const S3Options& options) {
  static std::once_flag started;
  // Never shut down: another thread, or the program that embeds us, may be using it at exit.
  std::call_once(started, [] { Aws::InitAPI({}); });
  // Asking the instance metadata for a region takes seconds wherever there is none.
  Aws::S3::S3ClientConfiguration config(
      Aws::Client::ClientConfigurationInitValues{.shouldDisableIMDS = true});
  config.disableIMDS = config.credentialProviderConfig.imdsConfig.disableImds =
      ToLower(Aws::Environment::GetEnv("AWS_EC2_METADATA_DISABLED")) == "true";
  if (!options.region.empty()) config.region = options.region;
  config.endpointOverride =
      options.endpoint.empty() ? Aws::Environment::GetEnv("AWS_ENDPOINT_URL_S3") : options.endpoint;
  if (config.endpointOverride.empty()) {
    config.endpointOverride = Setting("AWS_ENDPOINT_URL", config, "endpoint_url");
  }
  config.useVirtualAddressing = config.endpointOverride.empty();
  config.caFile =
      options.ca_bundle.empty() ? Setting("AWS_CA_BUNDLE", config, "ca_bundle") : options.ca_bundle;
  if (config.caFile.empty()) config.caFile = SystemCaBundle();
  config.allowSystemProxy = true;
  config.retryStrategy = std::make_shared<NoRetries>();
  config.maxConnections = 256;
  config.connectTimeoutMs = 5'000;
  config.requestTimeoutMs = 30'000;  // Without a byte.
  config.disableExpectHeader = true;
  // Many stores lack the newer checksums. Uploads carry an MD5, which all of them check.
  config.checksumConfig = {Aws::Client::RequestChecksumCalculation::WHEN_REQUIRED,
                           Aws::Client::ResponseChecksumValidation::WHEN_REQUIRED};
  return config;
}

}  // namespace

struct S3Client::State {
  std::string bucket;
  std::string endpoint;
  int attempts;
  Aws::S3::S3Client sdk;
  Random random;

  template <typename Request>
  Request For(const std::string& key) const {
    Request request;
    request.SetBucket(bucket);
    request.SetKey(key);
    return request;
  }

  // Waits a random half or more of 50 ms, 100 ms and so on up to 5 s between attempts. After a
  // request to stop it still tries for a moment, since it may be cleaning up.
  template <typename Call>
  auto Retry(const Call& call) {
    constexpr int kAttemptsWhenStopped = 4;
    constexpr std::chrono::seconds kTimeWhenStopped(1);
    const auto start = std::chrono::steady_clock::now();
    for (int attempt = 1;; ++attempt) {
      auto outcome = call();
      if (outcome.IsSuccess() || !IsTransient(outcome.GetError()) || attempt >= attempts ||
          std::chrono::steady_clock::now() > start + kMostRetryTime) {
        return outcome;
      }
      const uint64_t half = std::min(uint64_t{25} << (attempt - 1), uint64_t{2500});
      const std::chrono::milliseconds pause(half + (random.NextBits() % half));
      if (Pause(pause).ok()) continue;
      if (attempt >= kAttemptsWhenStopped ||
          std::chrono::steady_clock::now() > start + kTimeWhenStopped)
        return outcome;
      std::this_thread::sleep_for(pause);
    }
  }

  Status Failure(std::string_view action, const std::string& key,
                 const Aws::S3::S3Error& error) const {
    const std::string what = Concat("cannot ", action, " s3://", bucket, "/", key, ": ");
    const std::string& name = error.GetExceptionName();
    const HttpResponseCode code = error.GetResponseCode();
    if (name == "NoSuchBucket") {
      return InvalidInput(what, "there is no such bucket at ", endpoint, "; create it first");
    }
    if (code == HttpResponseCode::NOT_FOUND && name != "NoSuchUpload") {
      return MakeError(ErrorKind::kNotFound, what + "there is no such object");
    }
    std::string remedy;
    const auto region = error.GetResponseHeaders().find("x-amz-bucket-region");
    if (IsTransient(error)) {
      ARROW_RETURN_NOT_OK(CheckNotStopped());
      remedy = Concat("; gave up on ", endpoint, " after ", attempts, " attempts or ",
                      kMostRetryTime.count(), " s");
    } else if (code == HttpResponseCode::FORBIDDEN) {
      remedy = "; check the credentials (AWS_ACCESS_KEY_ID or AWS_PROFILE) and what they may do";
    } else if (code == HttpResponseCode::NOT_IMPLEMENTED) {
      remedy = "; to write, Weir needs a store with conditional puts";
    } else if (region != error.GetResponseHeaders().end()) {
      remedy = "; the bucket is in the region " + region->second + ", so set AWS_REGION to that";
    }
    return MakeError(ErrorKind::kSystem,
                     Concat(what, name, name.empty() ? "" : ": ", error.GetMessage(), remedy));
  }

  // The object's ETag, if the call with this tag wrote it.
  Result<std::optional<std::string>> FindOwn(const std::string& key, const std::string& tag) {
    const auto head = Retry([&] { return sdk.HeadObject(For<model::HeadObjectRequest>(key)); });
    if (!head.IsSuccess()) {
      if (head.GetError().GetResponseCode() == HttpResponseCode::NOT_FOUND) return std::nullopt;
      return Failure("examine", key, head.GetError());
    }
    const auto& metadata = head.GetResult().GetMetadata();
    const auto found = metadata.find(kTagKey);
    if (found == metadata.end() || found->second != tag) return std::nullopt;
    return head.GetResult().GetETag();
  }
};

S3Client::S3Client(std::unique_ptr<State> state) : state_(std::move(state)) {}

S3Client::~S3Client() = default;

Result<std::shared_ptr<S3Client>> S3Client::Make(std::string bucket, const S3Options& options) {
  const Aws::S3::S3ClientConfiguration config = Configure(options);
  if (!options.allows_http && ToLower(config.endpointOverride).starts_with("http://"))
    return InvalidInput(
        "the endpoint is not https://, and aws_allow_http is false; change one of them");
  const Aws::Auth::AWSCredentials credentials(options.access_key, options.secret_key,
                                              options.session_token);
  const std::string given = Setting("AWS_MAX_ATTEMPTS", config, "max_attempts");
  const int attempts = given.empty() ? kDefaultAttempts : ParseNumber<int>(given).value_or(0);
  if (attempts < 1) return InvalidInput("AWS_MAX_ATTEMPTS must be 1 or more, not ", Quoted(given));
  std::string endpoint =
      config.endpointOverride.empty() ? "AWS in " + config.region : config.endpointOverride;
  return std::shared_ptr<S3Client>(new S3Client(std::unique_ptr<State>(
      new State{std::move(bucket), std::move(endpoint), std::min(attempts, kMostAttempts),
                options.access_key.empty() ? Aws::S3::S3Client(config)
                                           : Aws::S3::S3Client(credentials, nullptr, config)})));
}

std::string S3Client::Describe(const std::string& key) const {
  return JoinPath("s3://" + state_->bucket, key);
}

Result<ListingPage> S3Client::List(const ListRequest& request) const {
  const std::string prefix = request.folder.empty() ? "" : request.folder + "/";
  model::ListObjectsV2Request list;
  list.WithBucket(state_->bucket).WithPrefix(prefix).WithEncodingType(model::EncodingType::url);
  if (!request.flat) list.SetDelimiter("/");
  if (!request.after.empty()) list.SetStartAfter(prefix + request.after);
  if (!request.token.empty()) list.SetContinuationToken(request.token);
  const auto outcome = state_->Retry([&] { return state_->sdk.ListObjectsV2(list); });
  if (!outcome.IsSuccess()) return state_->Failure("list", prefix, outcome.GetError());
  const auto& result = outcome.GetResult();
  ListingPage page{.next_token = result.GetIsTruncated() ? result.GetNextContinuationToken() : ""};
  if (result.GetIsTruncated() && page.next_token.empty()) {
    return MakeError(ErrorKind::kSystem, "the store cut short the listing of " + Describe(prefix));
  }
  const auto name_of = [&](const std::string& key) {
    const bool is_escaped = result.GetEncodingType() == model::EncodingType::url;
    return std::string(is_escaped ? Unescape(key) : key).erase(0, prefix.size());
  };
  for (const auto& object : result.GetContents()) {
    FileEntry file{
        .name = name_of(object.GetKey()),
        .size = object.GetSize(),
        .modified = TimePoint(std::chrono::milliseconds(object.GetLastModified().Millis()))};
    // Hadoop marks folders with empty objects.
    if (!file.name.empty() && !file.name.ends_with('/')) page.entries.push_back(std::move(file));
  }
  for (const auto& folder : result.GetCommonPrefixes()) {
    std::string name = name_of(folder.GetPrefix());
    if (name.ends_with('/')) name.pop_back();
    if (!name.empty()) page.entries.push_back({.name = std::move(name), .is_folder = true});
  }
  return page;
}

Result<S3Client::Download> S3Client::Get(const std::string& key, std::optional<int64_t> offset,
                                         std::span<uint8_t> out) const {
  // The SDK writes the text of an error to the same stream, so a small read needs more room.
  constexpr size_t kErrorBytes = 8 << 10;
  std::vector<uint8_t> padded(out.size() < kErrorBytes ? kErrorBytes : 0);
  const std::span<uint8_t> target = padded.empty() ? out : padded;
  auto get = state_->For<model::GetObjectRequest>(key);
  get.SetRange(offset ? Concat("bytes=", *offset, "-", *offset + std::ssize(out) - 1)
                      : Concat("bytes=-", out.size()));
  get.SetResponseStreamFactory([&] {
    std::fill_n(target.begin(), kErrorBytes, 0);
    return Aws::New<SpanStream>(kOwner, target.data(), target.size());
  });
  const auto outcome = state_->Retry([&] { return state_->sdk.GetObject(get); });
  if (!outcome.IsSuccess()) {
    const auto code = outcome.GetError().GetResponseCode();
    if (!offset && code == HttpResponseCode::REQUESTED_RANGE_NOT_SATISFIABLE) return Download();
    return state_->Failure("read", key, outcome.GetError());
  }
  const auto& result = outcome.GetResult();
  const std::string& range = result.GetContentRange();  // "bytes 0-9/100"
  const int64_t bytes = result.GetContentLength();
  const int64_t size = ParseNumber<int64_t>(NameOf(range)).value_or(bytes);
  if (bytes != (offset ? std::ssize(out) : std::min(size, std::ssize(out)))) {
    return MakeError(
        ErrorKind::kSystem,
        Concat(Describe(key), " changed while it was read, or the store ignores ranges"));
  }
  if (!padded.empty()) std::copy_n(padded.begin(), bytes, out.begin());
  return Download{bytes, size, result.GetETag()};
}

Result<std::optional<std::string>> S3Client::PutIf(const std::string& key, std::string_view content,
                                                   const std::string& etag) const {
  const std::string tag = state_->random.NextUuid();
  const auto outcome = state_->Retry([&] {
    auto put = state_->For<model::PutObjectRequest>(key);
    etag.empty() ? put.SetIfNoneMatch("*") : put.SetIfMatch(etag);
    put.AddMetadata(kTagKey, tag);
    SetContent(put, content);
    return state_->sdk.PutObject(put);
  });
  if (outcome.IsSuccess()) return outcome.GetResult().GetETag();
  if (outcome.GetError().GetResponseCode() != HttpResponseCode::PRECONDITION_FAILED) {
    return state_->Failure("write", key, outcome.GetError());
  }
  // Even a first attempt may be a second: curl sends a request again if a kept connection breaks.
  return state_->FindOwn(key, tag);
}

Status S3Client::Put(const std::string& key, std::string_view content) const {
  const auto outcome = state_->Retry([&] {
    auto put = state_->For<model::PutObjectRequest>(key);
    SetContent(put, content);
    return state_->sdk.PutObject(put);
  });
  return outcome.IsSuccess() ? Status::OK() : state_->Failure("write", key, outcome.GetError());
}

Result<S3Client::Upload> S3Client::StartUpload(const std::string& key) const {
  const std::string tag = state_->random.NextUuid();
  auto start = state_->For<model::CreateMultipartUploadRequest>(key);
  start.AddMetadata(kTagKey, tag);
  const auto outcome = state_->Retry([&] { return state_->sdk.CreateMultipartUpload(start); });
  if (!outcome.IsSuccess()) return state_->Failure("write", key, outcome.GetError());
  return Upload{.key = key, .id = outcome.GetResult().GetUploadId(), .tag = tag};
}

Status S3Client::UploadPart(Upload& upload, std::string_view content) const {
  const auto outcome = state_->Retry([&] {
    auto part = state_->For<model::UploadPartRequest>(upload.key);
    part.WithUploadId(upload.id).WithPartNumber(static_cast<int>(upload.part_etags.size()) + 1);
    SetContent(part, content);
    return state_->sdk.UploadPart(part);
  });
  if (!outcome.IsSuccess()) return state_->Failure("write", upload.key, outcome.GetError());
  upload.part_etags.push_back(outcome.GetResult().GetETag());
  return Status::OK();
}

Result<bool> S3Client::FinishUpload(const Upload& upload) const {
  model::CompletedMultipartUpload parts;
  for (int number = 0; const std::string& etag : upload.part_etags) {
    parts.AddParts(model::CompletedPart().WithPartNumber(++number).WithETag(etag));
  }
  auto finish = state_->For<model::CompleteMultipartUploadRequest>(upload.key);
  finish.WithUploadId(upload.id).WithMultipartUpload(parts).WithIfNoneMatch("*");
  const auto outcome = state_->Retry([&] { return state_->sdk.CompleteMultipartUpload(finish); });
  if (outcome.IsSuccess()) return true;
  if (state_->FindOwn(upload.key, upload.tag).ValueOr(std::nullopt)) return true;
  if (outcome.GetError().GetResponseCode() == HttpResponseCode::PRECONDITION_FAILED) return false;
  return state_->Failure("write", upload.key, outcome.GetError());
}

Status S3Client::AbortUpload(const Upload& upload) const {
  auto abort = state_->For<model::AbortMultipartUploadRequest>(upload.key);
  abort.SetUploadId(upload.id);
  const auto outcome = state_->Retry([&] { return state_->sdk.AbortMultipartUpload(abort); });
  if (outcome.IsSuccess()) return Status::OK();
  return state_->Failure("abort the upload of", upload.key, outcome.GetError());
}

Status S3Client::Delete(const std::vector<std::string>& keys) const {
  // A batch is XML, which cannot carry control characters.
  const auto has_control = [](const std::string& key) {
    return std::ranges::any_of(key, [](char c) { return static_cast<uint8_t>(c) < 0x20; });
  };
  model::Delete batch;
  for (const std::string& key : keys) {
    if (keys.size() > 1 && !has_control(key)) {
      batch.AddObjects(model::ObjectIdentifier().WithKey(key));
      continue;
    }
    const auto outcome = state_->Retry(
        [&] { return state_->sdk.DeleteObject(state_->For<model::DeleteObjectRequest>(key)); });
    if (!outcome.IsSuccess()) return state_->Failure("delete", key, outcome.GetError());
  }
  if (batch.GetObjects().empty()) return Status::OK();
  model::DeleteObjectsRequest request;
  request.WithBucket(state_->bucket).WithDelete(batch.WithQuiet(true));
  request.SetAdditionalCustomHeaderValue(
      "content-md5", Aws::Utils::HashingUtils::Base64Encode(
                         Aws::Utils::HashingUtils::CalculateMD5(request.SerializePayload())));
  const auto outcome = state_->Retry([&] { return state_->sdk.DeleteObjects(request); });
  if (!outcome.IsSuccess()) return state_->Failure("delete", keys[0], outcome.GetError());
  if (outcome.GetResult().GetErrors().empty()) return Status::OK();
  const auto& error = outcome.GetResult().GetErrors()[0];
  return MakeError(ErrorKind::kSystem,
                   Concat("cannot delete ", Describe(error.GetKey()), ": ", error.GetMessage()));
}

}  // namespace weir
