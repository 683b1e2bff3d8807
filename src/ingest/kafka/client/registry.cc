#include "ingest/kafka/client/registry.h"

#include <format>
#include <nlohmann/json.hpp>

#include "base/bytes.h"
#include "base/text.h"
#include "base/units.h"
#include "ingest/kafka/client/library.h"

namespace weir::ingest::kafka {
namespace {

size_t KeepAnswer(const char* bytes, size_t /*one*/, size_t size, void* answer) {
  constexpr size_t kMostBytes = 8 * kMiB;
  std::string& text = *static_cast<std::string*>(answer);
  if (text.size() + size > kMostBytes) return 0;
  text.append(bytes, size);
  return size;
}

std::string PercentEscaped(const std::string& text) {
  std::string escaped;
  for (const unsigned char byte : text) {
    const bool is_plain = byte < 0x80 && (std::isalnum(byte) != 0 || byte == '-' || byte == '.');
    escaped += is_plain ? std::string(1, static_cast<char>(byte)) : std::format("%{:02X}", byte);
  }
  return escaped;
}

}  // namespace

std::optional<Framed> Framed::Parse(std::string_view bytes) {
  constexpr size_t kHeaderBytes = 5;
  if (bytes.size() < kHeaderBytes || bytes[0] != '\0') return std::nullopt;
  const auto id = LoadBigEndian<int32_t>(bytes.data() + 1);
  return id > 0 ? std::optional(Framed{id, bytes.substr(kHeaderBytes)}) : std::nullopt;
}

// No message repeats the URL, which may hold a password.
Result<nlohmann::json> Registry::Get(const std::string& path) const {
  constexpr int64_t kTimeoutSeconds = 15;
  constexpr int kNoSuchSchema = 40403;
  const Owned<CURL> request(Lib().curl_easy_init(), Lib().curl_easy_cleanup);
  const auto set = [&](CURLoption option, auto value) {
    Lib().curl_easy_setopt(request.get(), option, value);
  };
  const auto set_if_given = [&](CURLoption option, const std::string& text) {
    if (!text.empty()) set(option, text.c_str());
  };
  std::string text;
  set_if_given(CURLOPT_URL,
               settings_.url.substr(0, settings_.url.find_last_not_of('/') + 1) + path);
  set(CURLOPT_PROTOCOLS_STR, "http,https");
  set_if_given(CURLOPT_USERPWD, settings_.user_and_password);
  set_if_given(CURLOPT_XOAUTH2_BEARER, settings_.bearer_token);
  if (!settings_.bearer_token.empty()) set(CURLOPT_HTTPAUTH, CURLAUTH_BEARER);
  set_if_given(CURLOPT_CAINFO, settings_.ca_file);
  set_if_given(CURLOPT_SSLCERT, settings_.certificate_file);
  set_if_given(CURLOPT_SSLKEY, settings_.key_file);
  set(CURLOPT_NOSIGNAL, int64_t{1});
  set(CURLOPT_TIMEOUT, kTimeoutSeconds);
  set(CURLOPT_WRITEFUNCTION, KeepAnswer);
  set(CURLOPT_WRITEDATA, &text);
  if (const CURLcode code = Lib().curl_easy_perform(request.get()); code != CURLE_OK) {
    const std::string why =
        Concat("cannot reach the schema registry: ", Lib().curl_easy_strerror(code));
    constexpr std::array kPassing = {CURLE_COULDNT_RESOLVE_HOST, CURLE_COULDNT_CONNECT,
                                     CURLE_OPERATION_TIMEDOUT,   CURLE_GOT_NOTHING,
                                     CURLE_SEND_ERROR,           CURLE_RECV_ERROR,
                                     CURLE_PARTIAL_FILE};
    if (std::ranges::count(kPassing, code) > 0) return Outage(why);
    return Status::IOError(why, "; check ", Option("schema_registry"),
                           ", and the setting schema.registry.ssl.ca.location");
  }
  int64_t http = 0;
  Lib().curl_easy_getinfo(request.get(), CURLINFO_RESPONSE_CODE, &http);
  auto answer = nlohmann::json::parse(text, nullptr, /*allow_exceptions=*/false);
  if (http == 200 && answer.contains("schema")) return answer;
  if (answer.contains("error_code") && answer["error_code"] == kNoSuchSchema)
    return InvalidInput("the schema registry does not have its schema");
  const std::string what = Concat("the schema registry answers ", path, " with HTTP status ", http);
  if (http == 429 || http >= 500) return Outage(what);
  if (http == 401 || http == 403)
    return Status::IOError(what, "; set basic.auth.user.info in ", Option("kafka_config"));
  return Status::IOError(what, " and no schema; check ", Option("schema_registry"));
}

Status Registry::AppendWithReferences(const nlohmann::json& schema, std::set<std::string>& seen,
                                      std::string& out) const {
  constexpr size_t kMostReferences = 200;
  for (const nlohmann::json& reference : schema.value("references", nlohmann::json())) {
    const std::string path = Concat("/subjects/", PercentEscaped(reference.at("subject")),
                                    "/versions/", reference.at("version").get<int>());
    if (!seen.insert(path).second) continue;
    if (seen.size() > kMostReferences)
      return InvalidInput("its schema refers to more than ", kMostReferences, " others");
    ARROW_ASSIGN_OR_RAISE(const nlohmann::json other, Get(path));
    ARROW_RETURN_NOT_OK(AppendWithReferences(other, seen, out));
  }
  out.append(out.empty() ? "" : ",").append(schema.at("schema").get<std::string>());
  return Status::OK();
}

Result<avro::SchemaPtr> Registry::Load(int32_t id) const {
  if (!is_given()) return InvalidInput("it seems to be Avro; give ", Option("schema_registry"));
  ARROW_ASSIGN_OR_RAISE(const nlohmann::json answer, Get(Concat("/schemas/ids/", id)));
  const nlohmann::json type = answer.value("schemaType", nlohmann::json("AVRO"));
  if (type == "JSON") return nullptr;
  if (type != "AVRO") return InvalidInput("its schema is ", type, ", and Weir reads Avro and JSON");
  // In a union, each branch may use the names that those before it define.
  std::string branches;
  std::set<std::string> seen;
  ARROW_RETURN_NOT_OK(AppendWithReferences(answer, seen, branches));
  const Result<avro::SchemaPtr> all = avro::ParseSchema("[" + branches + "]");
  if (all.ok() && !(*all)->children.empty()) return (*all)->children.back();
  return InvalidInput("its schema does not suit a table: ", all.status().message());
}

Result<avro::SchemaPtr> Registry::SchemaOf(int32_t id) {
  constexpr size_t kMostSchemas = 1000;
  const MutexLock lock(mutex_);
  if (const auto found = known_.find(id); found != known_.end()) return found->second;
  if (known_.size() >= kMostSchemas) known_.clear();
  Result<avro::SchemaPtr> schema = At(Concat("schema ", id), Load(id));
  if (schema.ok() || Is(ErrorKind::kInvalidInput, schema.status())) known_.emplace(id, schema);
  return schema;
}

}  // namespace weir::ingest::kafka
