#include "codec/avro/plan.h"

namespace weir::avro {

Result<Step> Compile(const Schema& schema) {
  ARROW_ASSIGN_OR_RAISE(const Optional optional, AsOptional(schema));
  const Schema& type = *optional.type;
  Step step{.kind = type.kind == Kind::kString ? Kind::kBytes : type.kind,
            .decimal = type.logical_type == "decimal" &&
                       (type.kind == Kind::kBytes || type.kind == Kind::kFixed),
            .value_branch = optional.value_branch,
            .null_branch = optional.null_branch,
            .size = type.size};
  if (type.kind == Kind::kEnum) {
    if (type.names.empty()) return Corrupt("an Avro enum has no symbols");
    step.symbols = type.names;
  }
  for (const SchemaPtr& child : type.children) {
    ARROW_ASSIGN_OR_RAISE(Step inner, Compile(*child));
    if (inner.kind == Kind::kRecord && inner.children.empty()) {
      return Unsupported("an Avro record without fields cannot be a column");
    }
    step.children.push_back(std::move(inner));
  }
  if (type.kind == Kind::kMap) {
    Step entry{.kind = Kind::kRecord, .children = {Step{.kind = Kind::kBytes}, step.children[0]}};
    step.children[0] = std::move(entry);
  }
  return step;
}

}  // namespace weir::avro
