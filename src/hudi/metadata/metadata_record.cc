#include "hudi/metadata/metadata_record.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "codec/avro/binary.h"

namespace weir::hudi {
namespace {

bool IsListingType(const avro::Schema& type) {
  if (type.kind != avro::Kind::kMap) return false;
  const avro::Schema& file = *type.children[0];
  return file.kind == avro::Kind::kRecord &&
         file.names == std::vector<std::string>{"size", "isDeleted"} &&
         file.children[0]->kind == avro::Kind::kLong &&
         file.children[1]->kind == avro::Kind::kBoolean;
}

}  // namespace

Result<ListingCodec> ListingCodec::Make(std::string schema_text) {
  const auto unknown = [] {
    return Unsupported("its records have a schema that Weir does not know");
  };
  ARROW_ASSIGN_OR_RAISE(const avro::SchemaPtr schema, avro::ParseSchema(schema_text));
  if (schema->kind != avro::Kind::kRecord) return unknown();
  ListingCodec codec;
  codec.schema_text_ = std::move(schema_text);
  bool has_listing = false;
  for (size_t i = 0; i < schema->names.size(); ++i) {
    const std::string& name = schema->names[i];
    const Result<avro::Optional> field = avro::AsOptional(*schema->children[i]);
    if (!field.ok()) return unknown();
    const avro::Kind kind = field->type->kind;
    Role role = Role::kOther;
    if (field->value_branch < 0) {
      if (name == "key" && kind == avro::Kind::kString) role = Role::kKey;
      if (name == "type" && kind == avro::Kind::kInt) role = Role::kType;
      if (role == Role::kOther) return unknown();
    } else if (field->null_branch < 0) {
      return unknown();
    } else if (name == "filesystemMetadata" && IsListingType(*field->type)) {
      role = Role::kListing;
      has_listing = true;
    } else if (kind == avro::Kind::kString) {
      role = Role::kText;
    }
    codec.fields_.push_back({role, field->null_branch});
  }
  if (!has_listing) return unknown();
  return codec;
}

std::string ListingCodec::SchemaWithoutMetaColumns() const {
  auto schema = nlohmann::ordered_json::parse(schema_text_);
  std::erase_if(schema.at("fields").get_ref<nlohmann::ordered_json::array_t&>(),
                [](const auto& field) { return field.value("name", "").starts_with("_hoodie_"); });
  return schema.dump();
}

Status ListingCodec::Decode(std::string_view record,
                            const std::function<void(std::string_view, int64_t)>& take) const {
  avro::Reader in(record);
  for (const auto [role, null_branch] : fields_) {
    if (null_branch >= 0 && std::cmp_equal(in.Index(2), null_branch)) continue;
    if (role == Role::kKey || role == Role::kText) in.Bytes();
    if (role == Role::kType) in.Long();
    if (role == Role::kOther) in.Fail();
    if (role != Role::kListing) continue;
    in.ForEachItem([&] {
      const std::string_view name = in.Bytes();
      const int64_t size = in.Long();
      const bool is_deleted = in.Raw<uint8_t>() != 0;
      if (size < 0) in.Fail();
      if (!in.failed()) take(name, is_deleted ? kRemoved : size);
    });
  }
  return in.failed() ? Corrupt("a record is not a listing of files") : Status::OK();
}

void ListingCodec::Encode(std::string_view key, const Listing& listing, ByteBuffer& out) const {
  for (const auto [role, null_branch] : fields_) {
    if (role == Role::kKey) {
      avro::WriteBytes("", out);
    } else if (role == Role::kType) {
      avro::WriteLong(key == kAllPartitionsKey ? 1 : 2, out);
    } else if (role != Role::kListing) {
      avro::WriteLong(null_branch, out);
    } else {
      avro::WriteLong(1 - null_branch, out);
      if (!listing.empty()) avro::WriteLong(std::ssize(listing), out);
      for (const auto& [name, size] : listing) {
        avro::WriteBytes(name, out);
        avro::WriteLong(std::max<int64_t>(size, 0), out);
        out.AppendValue(size == kRemoved);
      }
      avro::WriteLong(0, out);
    }
  }
}

}  // namespace weir::hudi
