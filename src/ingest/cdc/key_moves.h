#pragma once

#include <deque>

#include "columns/string_column.h"
#include "config/context.h"
#include "spine/spine.h"

namespace weir::ingest {

// A change of key is a delete and a create at one place in the log. A key and its position are
// empty if their event is not known.
struct KeyMove {
  std::string place;
  std::string old_key;
  std::string deleted_at;
  std::string new_key;
  std::string created_at;
};

// Holds any number of moves, and gives them back sorted by one member. For one thread.
class KeyMoves {
 public:
  class Cursor {
   public:
    explicit Cursor(std::unique_ptr<ChunkStream> moves) : moves_(std::move(moves)) {}

    // Nothing at the end.
    Result<std::optional<KeyMove>> Next();
    // The next move whose sort member is `value`, if any. It passes over those that are less.
    Result<std::optional<KeyMove>> NextAt(std::string_view value);

   private:
    Result<bool> HasMore();

    std::unique_ptr<ChunkStream> moves_;
    Chunk chunk_;
    int64_t row_ = 0;
  };

  // The context must outlive it.
  KeyMoves(const Context& context, std::string KeyMove::* order)
      : context_(context), order_(order), sorted_(nullptr, context.work) {}

  Status Add(const KeyMove& move);
  int64_t size() const { return size_; }
  // None can be added afterwards.
  Result<Cursor> Read();

 private:
  Status Flush();

  const Context& context_;
  std::string KeyMove::* order_;
  spine::Spine sorted_;
  std::deque<StringColumnBuilder> columns_;  // What is sorted by, and then the members.
  int64_t waiting_bytes_ = 0;
  int64_t size_ = 0;
};

}  // namespace weir::ingest
