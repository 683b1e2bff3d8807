#include "codec/avro/schema.h"

#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>
#include <utility>

#include "base/text.h"

namespace weir::avro {
namespace {

using nlohmann::json;

std::optional<Kind> KindNamed(const std::string& name) {
  static const std::map<std::string, Kind> kKinds = {
      {"null", Kind::kNull},   {"boolean", Kind::kBoolean}, {"int", Kind::kInt},
      {"long", Kind::kLong},   {"float", Kind::kFloat},     {"double", Kind::kDouble},
      {"bytes", Kind::kBytes}, {"string", Kind::kString},   {"fixed", Kind::kFixed},
      {"enum", Kind::kEnum},   {"record", Kind::kRecord},   {"array", Kind::kArray},
      {"map", Kind::kMap}};
  const auto found = kKinds.find(name);
  return found == kKinds.end() ? std::nullopt : std::optional(found->second);
}

std::string FullName(const std::string& name, const std::string& space) {
  return space.empty() || name.find('.') != std::string::npos ? name : space + "." + name;
}

// Returns 0 for an attribute that is missing.
Result<int> IntAttribute(const json& node, const char* name) {
  const auto found = node.find(name);
  if (found == node.end()) return 0;
  if (!found->is_number_unsigned() || !std::in_range<int>(found->get<uint64_t>())) {
    return Corrupt("an Avro type's ", name, " is not a whole number from 0 to 2^31 - 1");
  }
  return found->get<int>();
}

// Each level of a table's type may be a union around a container.
constexpr int kMaxTypeDepth = (2 * kMaxNesting) + 4;

Status TooDeep() {
  return Unsupported("the Avro schema nests more than ", kMaxNesting, " levels deep");
}

// Bounds all of the JSON, even what the parser ignores, such as defaults. Copying and printing it
// recurse, and keeping an object's members in order takes quadratic time.
Status CheckJsonShape(const json& node, int depth) {
  constexpr int kMaxDepth = 4 * kMaxTypeDepth;
  constexpr size_t kMaxMembers = 10'000;
  if (!node.is_structured()) return Status::OK();
  if (depth > kMaxDepth) return TooDeep();
  if (node.is_object() && node.size() > kMaxMembers) {
    return Unsupported("an object in the Avro schema has more than ", kMaxMembers, " members");
  }
  for (const json& child : node) ARROW_RETURN_NOT_OK(CheckJsonShape(child, depth + 1));
  return Status::OK();
}

// The measures of a type with the named types in it written out.
struct Extent {
  int depth = 0;
  size_t parts = 1;  // Types and names. A long name counts as several.
};

// It takes a step for each part, so the caller must charge for those.
Extent ExtentOf(const Schema& schema) {
  constexpr size_t kNameBytesPerPart = 64;
  Extent extent;
  for (const std::string& name : schema.names)
    extent.parts += 1 + (name.size() / kNameBytesPerPart);
  for (const SchemaPtr& child : schema.children) {
    const Extent inner = ExtentOf(*child);
    extent.depth = std::max(extent.depth, inner.depth + 1);
    extent.parts += inner.parts;
  }
  return extent;
}

// Throws json::exception where an attribute is missing or of the wrong type.
class Parser {
 public:
  Result<SchemaPtr> Parse(const json& node, const std::string& space, int depth) {
    constexpr size_t kNamespaceBytesPerPart = 1024;
    if (depth > kMaxTypeDepth) return TooDeep();
    ARROW_RETURN_NOT_OK(CountRepeated(space.size() / kNamespaceBytesPerPart));
    if (node.is_string()) return Lookup(node.get<std::string>(), space, depth);
    auto schema = std::make_shared<Schema>();
    if (node.is_array()) {
      schema->kind = Kind::kUnion;
      for (const json& branch : node) ARROW_RETURN_NOT_OK(AddChild(*schema, branch, space, depth));
      return schema;
    }
    const std::string type = node.at("type");
    const auto kind = KindNamed(type);
    if (!kind) return Lookup(type, space, depth);
    schema->kind = *kind;
    schema->logical_type = node.value("logicalType", "");
    if (const auto name = node.find("connect.name"); name != node.end() && name->is_string())
      schema->connect_name = *name;
    if (schema->logical_type == "decimal") {
      ARROW_ASSIGN_OR_RAISE(schema->precision, IntAttribute(node, "precision"));
      ARROW_ASSIGN_OR_RAISE(schema->scale, IntAttribute(node, "scale"));
    }
    if (*kind == Kind::kArray || *kind == Kind::kMap) {
      const json& item = node.at(*kind == Kind::kArray ? "items" : "values");
      ARROW_RETURN_NOT_OK(AddChild(*schema, item, space, depth));
    } else if (*kind >= Kind::kFixed) {
      const std::string name = FullName(node.at("name"), node.value("namespace", space));
      ARROW_RETURN_NOT_OK(ParseNamed(*schema, node, name, depth));
      named_[name] = schema;
    }
    return schema;
  }

 private:
  Status AddChild(Schema& parent, const json& node, const std::string& space, int depth) {
    return Parse(node, space, depth + 1).Value(&parent.children.emplace_back());
  }

  Status ParseNamed(Schema& schema, const json& node, const std::string& name, int depth) {
    if (schema.kind == Kind::kFixed) {
      ARROW_ASSIGN_OR_RAISE(schema.size, IntAttribute(node, "size"));
      if (schema.size < 1) return Corrupt("the Avro type ", name, " has no size");
    } else if (schema.kind == Kind::kEnum) {
      schema.names = node.at("symbols");
    } else {
      const size_t dot = name.rfind('.');
      const std::string space = dot == std::string::npos ? "" : name.substr(0, dot);
      for (const json& field : node.at("fields").get_ref<const json::array_t&>()) {
        schema.names.push_back(field.at("name"));
        const auto doc = field.find("doc");
        schema.docs.emplace_back(doc != field.end() && doc->is_string() ? *doc : json(""));
        schema.have_defaults.push_back(field.contains("default") && !field["default"].is_null());
        ARROW_RETURN_NOT_OK(AddChild(schema, field.at("type"), space, depth));
      }
    }
    return Status::OK();
  }

  Result<SchemaPtr> Lookup(const std::string& name, const std::string& space, int depth) {
    if (const auto kind = KindNamed(name); kind && *kind < Kind::kFixed) {
      return std::make_shared<const Schema>(Schema{.kind = *kind});
    }
    for (const std::string& candidate : {FullName(name, space), name}) {
      const auto found = named_.find(candidate);
      if (found == named_.end()) continue;
      const Extent extent = ExtentOf(*found->second);
      if (depth + extent.depth > kMaxTypeDepth) return TooDeep();
      ARROW_RETURN_NOT_OK(CountRepeated(extent.parts));
      return found->second;
    }
    return Unsupported("the Avro type ", Quoted(name), " is undefined or recursive");
  }

  // Charges for what the text says once but means many times. Types that each use the one before
  // twice would otherwise grow exponentially.
  Status CountRepeated(size_t parts) {
    constexpr size_t kMaxRepeatedParts = 250'000;
    repeated_parts_ += parts;
    if (repeated_parts_ <= kMaxRepeatedParts) return Status::OK();
    return Unsupported("the Avro schema repeats more than ", kMaxRepeatedParts, " types and names");
  }

  std::map<std::string, SchemaPtr> named_;
  size_t repeated_parts_ = 0;
};

}  // namespace

Result<SchemaPtr> ParseSchema(std::string_view json_text) {
  try {
    const json root = json::parse(json_text);
    ARROW_RETURN_NOT_OK(CheckJsonShape(root, 0));
    return Parser().Parse(root, "", 0);
  } catch (const json::exception& error) {
    return Corrupt("bad Avro schema: ", error.what());
  }
}

Result<Optional> AsOptional(const Schema& schema) {
  if (schema.kind != Kind::kUnion) return Optional{.type = &schema};
  Optional optional;
  for (int branch = 0; std::cmp_less(branch, schema.children.size()); ++branch) {
    if (schema.children[branch]->kind == Kind::kNull) {
      optional.null_branch = branch;
    } else if (optional.type == nullptr) {
      optional.type = schema.children[branch].get();
      optional.value_branch = branch;
    } else {
      return Unsupported("Avro unions of several types are not supported");
    }
  }
  if (optional.type == nullptr) return Unsupported("a union of null alone is not supported");
  return optional;
}

bool IsValidName(std::string_view name) {
  const auto is_digit = [](char c) { return c >= '0' && c <= '9'; };
  return !name.empty() && !is_digit(name[0]) && std::ranges::all_of(name, [&](char c) {
    return is_digit(c) || c == '_' || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
  });
}

}  // namespace weir::avro
