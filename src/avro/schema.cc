#include "avro/schema.h"

#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>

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

// Throws json::exception where an attribute is missing or of the wrong type.
class Parser {
 public:
  Result<SchemaPtr> Parse(const json& node, const std::string& space, int depth) {
    // Each level of a table's type may be a union around a container.
    if (depth > (2 * kMaxNesting) + 4) {
      return Unsupported("the Avro schema nests more than ", kMaxNesting, " levels deep");
    }
    if (node.is_string()) return Lookup(node.get<std::string>(), space);
    auto schema = std::make_shared<Schema>();
    if (node.is_array()) {
      schema->kind = Kind::kUnion;
      for (const json& branch : node) ARROW_RETURN_NOT_OK(AddChild(*schema, branch, space, depth));
      return schema;
    }
    const json& type = node.at("type");
    const auto kind = type.is_string() ? KindNamed(type.get<std::string>()) : std::nullopt;
    if (!kind) return Parse(type, space, depth + 1);
    schema->kind = *kind;
    schema->logical_type = node.value("logicalType", "");
    schema->precision = node.value("precision", 0);
    schema->scale = node.value("scale", 0);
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
      schema.size = node.at("size");
      if (schema.size < 1) return Corrupt("the Avro type ", name, " has no size");
    } else if (schema.kind == Kind::kEnum) {
      schema.names = node.at("symbols");
    } else {
      const size_t dot = name.rfind('.');
      const std::string space = dot == std::string::npos ? "" : name.substr(0, dot);
      for (const json& field : node.at("fields")) {
        schema.names.push_back(field.at("name"));
        ARROW_RETURN_NOT_OK(AddChild(schema, field.at("type"), space, depth));
      }
    }
    return Status::OK();
  }

  Result<SchemaPtr> Lookup(const std::string& name, const std::string& space) const {
    if (const auto kind = KindNamed(name); kind && *kind < Kind::kFixed) {
      return std::make_shared<const Schema>(Schema{.kind = *kind});
    }
    for (const std::string& candidate : {FullName(name, space), name}) {
      if (const auto found = named_.find(candidate); found != named_.end()) return found->second;
    }
    return Unsupported("the Avro type ", Quoted(name), " is undefined or recursive");
  }

  std::map<std::string, SchemaPtr> named_;
};

}  // namespace

Result<SchemaPtr> ParseSchema(std::string_view json_text) {
  try {
    return Parser().Parse(json::parse(json_text), "", 0);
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
