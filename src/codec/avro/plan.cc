#include "codec/avro/plan.h"

#include <algorithm>
#include <array>

#include "codec/avro/binary.h"
#include "columns/arrays.h"

namespace weir::avro {
namespace {

// Avro stores a decimal's unscaled value in big-endian two's complement.
void EncodeDecimal(const Step& step, const arrow::ArraySpan& array, int64_t row, ByteBuffer& out) {
  std::array<char, 16> bytes{};
  std::ranges::reverse_copy(FixedAt(array, row, bytes.size()), bytes.begin());
  const std::string_view all(bytes.data(), bytes.size());
  if (step.kind == Kind::kFixed) {
    out.Append(all.substr(all.size() - step.size));
  } else {
    WriteBytes(all, out);
  }
}

void EncodeItems(const Step& step, const arrow::ArraySpan& array, int64_t row, ByteBuffer& out) {
  const auto* offsets = array.GetValues<int32_t>(1) + row;
  if (offsets[1] > offsets[0]) WriteLong(offsets[1] - offsets[0], out);
  for (int64_t item = offsets[0]; item < offsets[1]; ++item) {
    EncodeValue(step.children[0], array.child_data[0], item, out);
  }
  WriteLong(0, out);
}

}  // namespace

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

void SkipBare(const Step& step, Reader& in) {
  switch (step.kind) {
    case Kind::kBoolean:
      in.Fixed(1);
      break;
    case Kind::kFloat:
      in.Fixed(sizeof(float));
      break;
    case Kind::kDouble:
      in.Fixed(sizeof(double));
      break;
    case Kind::kFixed:
      in.Fixed(step.size);
      break;
    case Kind::kBytes:
      in.Bytes();
      break;
    case Kind::kRecord:
      for (const Step& field : step.children) Skip(field, in);
      break;
    case Kind::kArray:
    case Kind::kMap:
      in.ForEachItem([&] { Skip(step.children[0], in); });
      break;
    default:
      in.Long();
  }
}

void EncodeValue(const Step& step, const arrow::ArraySpan& array, int64_t row, ByteBuffer& out) {
  if (step.null_branch >= 0 && IsNullAt(array, row)) return WriteLong(step.null_branch, out);
  if (step.value_branch >= 0) WriteLong(step.value_branch, out);
  if (step.decimal) return EncodeDecimal(step, array, row, out);
  switch (step.kind) {
    case Kind::kBoolean:
      return out.AppendValue(BoolAt(array, row));
    case Kind::kInt:
      return WriteLong(array.GetValues<int32_t>(1)[row], out);
    case Kind::kLong:
      return WriteLong(array.GetValues<int64_t>(1)[row], out);
    case Kind::kFloat:
      return out.AppendValue(array.GetValues<float>(1)[row]);
    case Kind::kDouble:
      return out.AppendValue(array.GetValues<double>(1)[row]);
    case Kind::kBytes:
      return WriteBytes(Strings(array)[row], out);
    case Kind::kFixed:
      return out.Append(FixedAt(array, row, step.size));
    case Kind::kEnum:
      return WriteLong(std::ranges::find(step.symbols, Strings(array)[row]) - step.symbols.begin(),
                       out);
    case Kind::kRecord:
      for (size_t i = 0; i < step.children.size(); ++i) {
        EncodeValue(step.children[i], array.child_data[i], array.offset + row, out);
      }
      return;
    case Kind::kArray:
    case Kind::kMap:
      return EncodeItems(step, array, row, out);
    default:
      return;
  }
}

}  // namespace weir::avro
