#include "storage/s3/client.h"

#include <aws/core/Aws.h>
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
#include <atomic>
#include <mutex>
#include <set>

#include "base/interrupt.h"
#include "base/random.h"
#include "base/text.h"
#include "storage/object/backoff.h"
#include "storage/s3/credentials.h"

namespace weir::inline storage {
namespace {

namespace model = Aws::S3::Model;
using Aws::Client::ClientConfiguration;
using Aws::Http::HttpResponseCode;
using SdkError = Aws::Client::AWSError<Aws::Client::CoreErrors>;

constexpr const char* kOwner = "weir";
// User metadata that names the call which wrote an object.
constexpr const char* kTagKey = "weir-put";
constexpr int kMostAttempts = 20;

// The SDK's own retries cannot be told about a conflict of conditional puts or a short download.
struct NoRetries : Aws::Client::RetryStrategy {
  bool ShouldRetry(const SdkError& /*error*/, long /*retries*/) const override { return false; }
  long CalculateDelayBeforeNextRetry(const SdkError& /*error*/, long /*retries*/) const override {
    return 0;
  }
};

// S3 sends 200 before it has done the work, so only the body tells of success. The SDK takes one
// that is empty for a result with nothing in it.
bool IsWhole(const model::ListObjectsV2Result& result) {
  return !result.GetName().empty() || result.GetMaxKeys() > 0 || !result.GetContents().empty() ||
         !result.GetCommonPrefixes().empty();
}
bool IsWhole(const model::CreateMultipartUploadResult& result) {
  return !result.GetUploadId().empty();
}
bool IsWhole(const model::CompleteMultipartUploadResult& result) {
  return !result.GetETag().empty() || !result.GetKey().empty();
}
bool IsWhole(const model::UploadPartResult& result) { return !result.GetETag().empty(); }
bool IsWhole(const model::PutObjectResult& result) { return !result.GetETag().empty(); }
// These have no body, but for the last, which names each key that it has deleted.
bool IsWhole(const model::HeadObjectResult& /*result*/) { return true; }
bool IsWhole(const model::AbortMultipartUploadResult& /*result*/) { return true; }
bool IsWhole(const model::DeleteObjectResult& /*result*/) { return true; }
bool IsWhole(const model::DeleteObjectsResult& /*result*/) { return true; }

int64_t BytesReceived(const model::GetObjectResult& result) { return result.GetBody().tellp(); }

// Without a Content-Length, HTTP cannot tell the end of a body from that of its connection.
bool IsWhole(const model::GetObjectResult& result) {
  const std::string& range = result.GetContentRange();  // "bytes 0-9/100"
  const std::vector<std::string> ends = Split(FolderOf(range.substr(range.find(' ') + 1)), '-');
  const int64_t promised = ends.size() == 2 ? ParseNumber<int64_t>(ends[1]).value_or(-1) + 1 -
                                                  ParseNumber<int64_t>(ends[0]).value_or(0)
                                            : result.GetContentLength();
  return BytesReceived(result) == promised && (promised > 0 || !result.GetETag().empty());
}

Aws::S3::S3Error CutShort() {
  return SdkError(Aws::Client::CoreErrors::NETWORK_CONNECTION, "", "the answer was cut short",
                  /*isRetryable=*/true);
}

bool IsThrottled(const Aws::S3::S3Error& error) {
  return error.GetResponseCode() == HttpResponseCode::SERVICE_UNAVAILABLE ||
         error.GetResponseCode() == HttpResponseCode::TOO_MANY_REQUESTS ||
         error.GetExceptionName() == "SlowDown";
}

bool IsWriteConflict(const Aws::S3::S3Error& error) {
  return error.GetExceptionName() == "ConditionalRequestConflict";
}

bool IsTransient(const Aws::S3::S3Error& error) {
  const std::string& name = error.GetExceptionName();
  if (error.GetResponseCode() == HttpResponseCode::NOT_IMPLEMENTED) return false;
  // The last is the SDK's name for a 200 with half of a body.
  return error.ShouldRetry() || static_cast<int>(error.GetResponseCode()) >= 500 ||
         IsThrottled(error) || IsWriteConflict(error) || name == "BadDigest" ||
         name == "InternalError" || name == "Xml Parse Error";
}

bool IsMissingObject(const Aws::S3::S3Error& error) {
  return error.GetResponseCode() == HttpResponseCode::NOT_FOUND &&
         error.GetExceptionName() != "NoSuchBucket" && error.GetExceptionName() != "NoSuchUpload";
}

Backoff::Setback SetbackOf(const Aws::S3::S3Error& error) {
  Backoff::Setback setback{.is_throttled = IsThrottled(error)};
  const auto& headers = error.GetResponseHeaders();
  if (const auto header = headers.find("retry-after"); header != headers.end()) {
    if (const auto seconds = ParseNumber<int>(header->second))
      setback.retry_after = std::chrono::seconds(*seconds);
  }
  return setback;
}

std::string Unquoted(std::string etag) {
  std::erase(etag, '"');
  return etag;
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

// Empty for AWS itself.
std::string EndpointOf(const char* service_variable, const ClientConfiguration& config) {
  const std::string own = Aws::Environment::GetEnv(service_variable);
  return own.empty() ? Setting("AWS_ENDPOINT_URL", config, "endpoint_url") : own;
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
      options.endpoint.empty() ? EndpointOf("AWS_ENDPOINT_URL_S3", config) : options.endpoint;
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

ClientConfiguration ConfigureSts(ClientConfiguration config) {
  config.endpointOverride = EndpointOf("AWS_ENDPOINT_URL_STS", config);
  config.retryStrategy = std::make_shared<Aws::Client::StandardRetryStrategy>();
  return config;
}

}  // namespace

struct S3Client::State {
  std::string bucket;
  std::string endpoint;
  std::optional<int> attempts;
  Aws::S3::S3Client sdk;
  // What is known of the store.
  std::atomic<bool> honours_conditions;
  std::atomic<bool> lists_out_of_order;
  std::atomic<bool> wants_unquoted_etags = false;
  Random random;

  template <typename Request>
  Request For(const std::string& key) const {
    Request request;
    request.SetBucket(bucket);
    request.SetKey(key);
    return request;
  }

  // `is_worth_retrying` must be false where IsTransient is.
  template <typename Call>
  auto Retry(const Call& call, bool (*is_worth_retrying)(const Aws::S3::S3Error&) = IsTransient) {
    for (Backoff backoff(attempts);;) {
      auto outcome = call();
      if (outcome.IsSuccess() && !IsWhole(outcome.GetResult())) outcome = CutShort();
      if (outcome.IsSuccess() || !is_worth_retrying(outcome.GetError())) return outcome;
      if (backoff.Wait(SetbackOf(outcome.GetError()))) continue;
      Aws::S3::S3Error error = outcome.GetError();
      error.SetMessage(
          Concat(error.GetMessage(), "; gave up on ", endpoint, " after ", backoff.Describe()));
      outcome = std::move(error);
      return outcome;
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
    if (IsMissingObject(error)) {
      return MakeError(ErrorKind::kNotFound, what + "there is no such object");
    }
    std::string remedy;
    const auto region = error.GetResponseHeaders().find("x-amz-bucket-region");
    if (IsTransient(error)) {
      ARROW_RETURN_NOT_OK(CheckNotStopped());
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

  // Both are empty if there is no such object.
  struct Version {
    std::string etag;
    std::string tag;
  };

  Result<Version> Examine(const std::string& key) {
    const auto head = Retry([&] { return sdk.HeadObject(For<model::HeadObjectRequest>(key)); });
    if (!head.IsSuccess()) {
      if (IsMissingObject(head.GetError())) return Version();
      return Failure("examine", key, head.GetError());
    }
    const auto& metadata = head.GetResult().GetMetadata();
    const auto found = metadata.find(kTagKey);
    return Version{head.GetResult().GetETag(), found == metadata.end() ? "" : found->second};
  }

  // Returns the new ETag, or nothing if the store says that the condition has failed.
  Result<std::optional<std::string>> TryPut(const std::string& key, std::string_view content,
                                            const std::string& etag, const std::string& tag) {
    const auto outcome = Retry([&] {
      auto put = For<model::PutObjectRequest>(key);
      etag.empty() ? put.SetIfNoneMatch("*") : put.SetIfMatch(etag);
      put.AddMetadata(kTagKey, tag);
      SetContent(put, content);
      return sdk.PutObject(put);
    });
    if (outcome.IsSuccess()) return outcome.GetResult().GetETag();
    if (outcome.GetError().GetResponseCode() == HttpResponseCode::PRECONDITION_FAILED ||
        (!etag.empty() && IsMissingObject(outcome.GetError()))) {
      return std::nullopt;
    }
    return Failure("write", key, outcome.GetError());
  }

  Status LacksConditions(std::string_view fault) const {
    return Unsupported(
        "the store at ", endpoint, " ", fault,
        ", so writers could not be kept from undoing each other's commits; to "
        "write, Weir needs a store with conditional puts, so upgrade it or use another");
  }
};

S3Client::S3Client(std::unique_ptr<State> state) : state_(std::move(state)) {}

S3Client::~S3Client() = default;

Result<std::shared_ptr<S3Client>> S3Client::Make(std::string bucket, const S3Options& options) {
  const Aws::S3::S3ClientConfiguration config = Configure(options);
  if (!options.allows_http && ToLower(config.endpointOverride).starts_with("http://"))
    return InvalidInput(
        "the endpoint is not https://, and aws_allow_http is false; change one of them");
  std::optional<int> attempts;
  if (const std::string given = Setting("AWS_MAX_ATTEMPTS", config, "max_attempts");
      !given.empty()) {
    attempts = std::min(ParseNumber<int>(given).value_or(0), kMostAttempts);
    if (attempts < 1)
      return InvalidInput("AWS_MAX_ATTEMPTS must be 1 or more, not ", Quoted(given));
  }
  ARROW_ASSIGN_OR_RAISE(const auto credentials, ChooseCredentials(options, ConfigureSts(config)));
  const bool is_aws = config.endpointOverride.empty();
  // The names of S3 Express's directory buckets, and of their access points.
  const bool is_directory_bucket = bucket.ends_with("--x-s3") || bucket.ends_with("--xa-s3");
  return std::shared_ptr<S3Client>(new S3Client(std::unique_ptr<State>(
      new State{.bucket = std::move(bucket),
                .endpoint = is_aws ? "AWS in " + config.region : config.endpointOverride,
                .attempts = attempts,
                .sdk = Aws::S3::S3Client(credentials, nullptr, config),
                .honours_conditions = is_aws,
                .lists_out_of_order = is_directory_bucket})));
}

std::string S3Client::Describe(const std::string& key) const {
  return JoinPath("s3://" + state_->bucket, key);
}

Result<ListingPage> S3Client::List(const ListRequest& request) const {
  const std::string prefix = request.folder.empty() ? "" : request.folder + "/";
  if (!request.after.empty() && state_->lists_out_of_order)
    return Unsupported("the store at ", state_->endpoint, " does not list keys in order");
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
  if (!std::ranges::is_sorted(result.GetContents(), {},
                              [&](const auto& object) { return name_of(object.GetKey()); }) ||
      !std::ranges::is_sorted(result.GetCommonPrefixes(), {},
                              [&](const auto& folder) { return name_of(folder.GetPrefix()); })) {
    state_->lists_out_of_order = true;
  }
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
  const int64_t bytes = BytesReceived(result);
  const int64_t size = ParseNumber<int64_t>(NameOf(result.GetContentRange())).value_or(bytes);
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
  for (bool unquotes = state_->wants_unquoted_etags;; unquotes = true) {
    ARROW_ASSIGN_OR_RAISE(std::optional<std::string> written,
                          state_->TryPut(key, content, unquotes ? Unquoted(etag) : etag, tag));
    if (!written) {
      ARROW_ASSIGN_OR_RAISE(const State::Version found, state_->Examine(key));
      // Even a first attempt may be a second: curl sends a request again if a kept connection
      // breaks.
      if (found.tag == tag) {
        written = found.etag;
      } else if (etag.empty() || found.etag != etag) {
        return std::nullopt;
      } else if (unquotes) {
        return state_->LacksConditions("refuses an If-Match that holds");
      } else {
        continue;  // Ceph gives ETags in quotes, and matches them only without.
      }
    }
    if (unquotes) state_->wants_unquoted_etags = true;
    return written;
  }
}

bool S3Client::is_known_to_honour_conditions() const { return state_->honours_conditions; }

Status S3Client::CheckConditions(const std::string& key, std::string_view content) const {
  const std::string no_etag = Concat('"', std::string(32, '0'), '"');
  for (const std::string& etag :
       {std::string(), state_->wants_unquoted_etags ? Unquoted(no_etag) : no_etag}) {
    ARROW_ASSIGN_OR_RAISE(const auto written,
                          state_->TryPut(key, content, etag, state_->random.NextUuid()));
    if (written)
      return state_->LacksConditions(etag.empty() ? "ignores If-None-Match" : "ignores If-Match");
  }
  state_->honours_conditions = true;
  return Status::OK();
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
  const auto outcome = state_->Retry(
      [&] { return state_->sdk.CompleteMultipartUpload(finish); },
      [](const Aws::S3::S3Error& error) { return IsTransient(error) && !IsWriteConflict(error); });
  if (outcome.IsSuccess()) return true;
  if (state_->Examine(upload.key).ValueOr(State::Version()).tag == upload.tag) return true;
  const Aws::S3::S3Error& error = outcome.GetError();
  if (error.GetResponseCode() == HttpResponseCode::PRECONDITION_FAILED) return false;
  if (IsWriteConflict(error) || error.GetExceptionName() == "NoSuchUpload") {
    return Conflict("the store has dropped the upload of ", Describe(upload.key), " (",
                    error.GetExceptionName(), "), which must be made again");
  }
  return state_->Failure("write", upload.key, error);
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
    if (!has_control(key)) batch.AddObjects(model::ObjectIdentifier().WithKey(key));
  }
  std::set<std::string> deleted;
  if (batch.GetObjects().size() > 1) {
    model::DeleteObjectsRequest request;
    request.WithBucket(state_->bucket).WithDelete(std::move(batch));
    request.SetAdditionalCustomHeaderValue(
        "content-md5", Aws::Utils::HashingUtils::Base64Encode(
                           Aws::Utils::HashingUtils::CalculateMD5(request.SerializePayload())));
    const auto outcome = state_->Retry([&] { return state_->sdk.DeleteObjects(request); });
    if (!outcome.IsSuccess()) return state_->Failure("delete", keys[0], outcome.GetError());
    for (const auto& object : outcome.GetResult().GetDeleted()) deleted.insert(object.GetKey());
  }
  // A batch succeeds even if some of its keys fail. Each of those gets its own attempts, and error.
  for (const std::string& key : keys) {
    if (deleted.contains(key)) continue;
    const auto outcome = state_->Retry(
        [&] { return state_->sdk.DeleteObject(state_->For<model::DeleteObjectRequest>(key)); });
    if (!outcome.IsSuccess() && !IsMissingObject(outcome.GetError()))
      return state_->Failure("delete", key, outcome.GetError());
  }
  return Status::OK();
}

}  // namespace weir::inline storage
