#include "columns/whole_keys.h"

#include <array>

#include "columns/gather.h"

namespace weir::inline columns {

std::unique_ptr<ChunkStream> KeepKeysWhole(std::unique_ptr<ChunkStream> rows, Executor& executor,
                                           arrow::MemoryPool* pool) {
  return MakeStream([rows = std::move(rows), &executor, pool,
                     held = std::optional<Chunk>()]() mutable -> Result<std::optional<Chunk>> {
    while (true) {
      ARROW_ASSIGN_OR_RAISE(std::optional<Chunk> next, rows->Next());
      if (next && !held) {
        held = std::move(next);
        continue;
      }
      if (!next || Strings(*(*held)[0])[RowCount(*held) - 1] != Strings(*(*next)[0])[0]) {
        return std::exchange(held, std::move(next));
      }
      const int64_t count = RowCount(*next);
      const int64_t moved = EndOfKey(Strings(*(*next)[0]), 0, count);
      Picks picks(pool);
      picks.Add(0, 0, RowCount(*held));
      picks.Add(1, 0, moved);
      ARROW_ASSIGN_OR_RAISE(
          held, Gather(std::array<const Chunk*, 2>{&*held, &*next}, picks, executor, pool));
      if (moved == count) continue;
      for (ColumnPtr& column : *next) column = column->Slice(moved, count - moved);
      return std::exchange(held, std::move(next));
    }
  });
}

}  // namespace weir::inline columns
