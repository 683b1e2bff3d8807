#include "codec/parquet/leaves.h"

#include <arrow/array/util.h>

#include "base/arrow_internal.h"
#include "columns/gather.h"

namespace weir::pq {
namespace {

struct PathNode {
  const arrow::ArrayData* array;
  const arrow::Field* field;
};

// Written as a value, a null could pass for one.
Status NullInRequired(const arrow::Field& field) {
  return Status::Invalid("column ", field.name(), " is required, but has nulls");
}

// Parquet's definition and repetition levels for one leaf of a column, given the path down to it.
class LeafLevels {
 public:
  LeafLevels(std::span<const PathNode> path, arrow::MemoryPool* pool)
      : path_(path),
        definitions_(PoolAllocator<uint32_t>(pool)),
        repetitions_(PoolAllocator<uint32_t>(pool)),
        values_(pool) {
    const arrow::ArrayData& top = *path[0].array;
    if (path.size() > 1) {
      for (int64_t row = 0; row < top.length; ++row) Visit(0, row, {});
    } else if (top.GetNullCount() == 0) {
      values_.Add(0, 0, top.length);
    } else {
      definitions_.resize(top.length);
      VisitSetBitRunsVoid(top.buffers[0], top.offset, top.length,
                          [&](int64_t first, int64_t count) {
                            std::fill_n(&definitions_[first], count, 1);
                            values_.Add(0, first, count);
                          });
    }
  }

  Status Pass(const std::function<void(const LeafSlots&)>& visit, arrow::MemoryPool* pool) const {
    const arrow::ArrayData* leaf = path_.back().array;
    ColumnPtr values = leaf->Slice(0, 0);
    if (values_.rows() > 0)
      ARROW_RETURN_NOT_OK(GatherColumn({&leaf, 1}, values_, pool).Value(&values));
    visit({values.get(), definitions_, repetitions_});
    return Status::OK();
  }

 private:
  struct Levels {
    uint32_t definition = 0;
    uint32_t repetition = 0;
    uint32_t lists = 0;  // How many lists enclose the value.
  };

  void Visit(size_t depth, int64_t row, Levels levels) {
    const arrow::ArrayData& array = *path_[depth].array;
    if (path_[depth].field->nullable()) {
      if (array.IsNull(row)) return Emit(levels);
      ++levels.definition;
    } else if (array.IsNull(row)) {
      OrThrow(NullInRequired(*path_[depth].field));
    }
    if (depth + 1 == path_.size()) {
      values_.Add(0, row);
      return Emit(levels);
    }
    if (array.type->id() == arrow::Type::STRUCT)
      return Visit(depth + 1, array.offset + row, levels);
    const int32_t* offsets = array.GetValues<int32_t>(1) + row;
    if (offsets[0] == offsets[1]) return Emit(levels);
    ++levels.definition;
    ++levels.lists;
    for (int64_t item = offsets[0]; item < offsets[1]; ++item) {
      Visit(depth + 1, item, levels);
      levels.repetition = levels.lists;
    }
  }

  void Emit(const Levels& levels) {
    definitions_.push_back(levels.definition);
    repetitions_.push_back(levels.repetition);
  }

  std::span<const PathNode> path_;
  PoolVector<uint32_t> definitions_;
  PoolVector<uint32_t> repetitions_;
  Picks values_;
};

Status VisitLeaves(const arrow::ArrayData& array, const arrow::Field& field,
                   std::vector<PathNode>& path, arrow::MemoryPool* pool,
                   const std::function<void(const LeafSlots&)>& visit) {
  if (path.empty() && !field.nullable() && array.GetNullCount() > 0) return NullInRequired(field);
  path.push_back({&array, &field});
  if (array.child_data.empty()) ARROW_RETURN_NOT_OK(LeafLevels(path, pool).Pass(visit, pool));
  for (int i = 0; i < field.type()->num_fields(); ++i) {
    ARROW_RETURN_NOT_OK(
        VisitLeaves(*array.child_data[i], *field.type()->field(i), path, pool, visit));
  }
  path.pop_back();
  return Status::OK();
}

}  // namespace

Status ForEachLeaf(const arrow::ArrayData& column, const arrow::Field& field,
                   arrow::MemoryPool* pool, const std::function<void(const LeafSlots&)>& visit) {
  std::vector<PathNode> path;
  return Guarded([&] { return VisitLeaves(column, field, path, pool, visit); });
}

}  // namespace weir::pq
