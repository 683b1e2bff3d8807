#include "format/parquet_column_writer.h"

#include <arrow/array/array_base.h>
#include <arrow/array/util.h>
#include <parquet/column_writer.h>
#include <parquet/file_writer.h>

#include <array>

#include "spine/gather.h"

namespace weir {
namespace {

struct PathNode {
  const arrow::ArrayData* array;
  bool nullable;
};

// Parquet's definition and repetition levels for one leaf of a column, given the path down to it.
class LeafLevels {
 public:
  LeafLevels(std::span<const PathNode> path, arrow::MemoryPool* pool)
      : path_(path),
        pool_(pool),
        definitions_(PoolAllocator<int16_t>(pool)),
        repetitions_(PoolAllocator<int16_t>(pool)),
        slots_(pool) {
    const arrow::ArrayData& top = *path[0].array;
    if (path.size() > 1) {
      for (int64_t row = 0; row < top.length; ++row) Visit(0, row, {});
      return;
    }
    slots_.Add(0, 0, top.length);
    definitions_.assign(top.length, static_cast<int16_t>(path[0].nullable));
    if (top.GetNullCount() == 0) return;
    const arrow::ArraySpan span(top);
    for (int64_t row = 0; row < top.length; ++row) {
      definitions_[row] = static_cast<int16_t>(!IsNullAt(span, row));
    }
  }

  Status Write(parquet::ColumnWriter& writer) const {
    const PathNode& leaf = path_.back();
    ARROW_ASSIGN_OR_RAISE(ColumnPtr values, GatherColumn(std::array{leaf.array}, slots_, pool_));
    if (!leaf.nullable) {  // Any nulls are those of enclosing structs, which the levels hold.
      values->buffers[0] = nullptr;
      values->null_count = 0;
    }
    parquet::ArrowWriteContext context(pool_, parquet::default_arrow_writer_properties().get());
    return writer.WriteArrow(
        definitions_.data(), repetitions_.empty() ? nullptr : repetitions_.data(),
        std::ssize(definitions_), *arrow::MakeArray(values), &context, leaf.nullable);
  }

 private:
  struct Levels {
    int16_t definition = 0;
    int16_t repetition = 0;
    int16_t lists = 0;  // How many lists enclose the value.
    bool under_null = false;
  };

  // Parquet wants a slot in the leaf array for a value under a null struct, but none for the items
  // that a null or empty list does not have.
  void Visit(size_t depth, int64_t row, Levels levels) {
    const arrow::ArrayData& array = *path_[depth].array;
    if (path_[depth].nullable && !levels.under_null) {
      levels.under_null = array.IsNull(row);
      if (!levels.under_null) ++levels.definition;
    }
    if (depth + 1 == path_.size()) {
      slots_.Add(0, row);
      return Emit(levels);
    }
    if (array.type->id() == arrow::Type::STRUCT)
      return Visit(depth + 1, array.offset + row, levels);
    const int32_t* offsets = array.GetValues<int32_t>(1) + row;
    if (levels.under_null || offsets[0] == offsets[1]) return Emit(levels);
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
  arrow::MemoryPool* pool_;
  PoolVector<int16_t> definitions_;
  PoolVector<int16_t> repetitions_;
  Picks slots_;
};

Status WriteLeaves(const arrow::ArrayData& array, const arrow::Field& field,
                   std::vector<PathNode>& path, parquet::RowGroupWriter& row_group, int& leaf,
                   arrow::MemoryPool* pool) {
  path.push_back({&array, field.nullable()});
  if (array.child_data.empty()) {
    ARROW_RETURN_NOT_OK(LeafLevels(path, pool).Write(*row_group.column(leaf++)));
  }
  for (int i = 0; i < field.type()->num_fields(); ++i) {
    ARROW_RETURN_NOT_OK(
        WriteLeaves(*array.child_data[i], *field.type()->field(i), path, row_group, leaf, pool));
  }
  path.pop_back();
  return Status::OK();
}

}  // namespace

Status WriteParquetColumn(const ColumnPtr& column, const arrow::Field& field,
                          parquet::RowGroupWriter& row_group, int first_leaf,
                          arrow::MemoryPool* pool) {
  std::vector<PathNode> path;
  return Guarded([&] { return WriteLeaves(*column, field, path, row_group, first_leaf, pool); });
}

}  // namespace weir
