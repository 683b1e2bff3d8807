#pragma once

#include <algorithm>
#include <vector>

#include "base/bytes.h"
#include "mirror/postgres/source_table.h"

// The messages of PostgreSQL's logical replication, in version 1 and with values as text.
namespace weir::mirror {

// Reads a message from its start. What fails is thrown.
class WireReader {
 public:
  explicit WireReader(std::string_view bytes) : rest_(bytes) {}

  std::string_view rest() const { return rest_; }

  std::string_view Bytes(size_t count) {
    if (count > rest_.size()) [[unlikely]]
      OrThrow(Status::IOError("a message from PostgreSQL is cut short"));
    const std::string_view bytes = rest_.substr(0, count);
    rest_.remove_prefix(count);
    return bytes;
  }
  char Letter() { return Bytes(1)[0]; }
  template <typename Integer>
  Integer Number() {
    return LoadBigEndian<Integer>(&Bytes(sizeof(Integer)).front());
  }
  std::string_view Name() {
    const std::string_view name = Bytes(std::ranges::find(rest_, '\0') - rest_.begin());
    Letter();
    return name;
  }

 private:
  std::string_view rest_;
};

// A table's columns as the changes that follow have them.
struct RelationMessage {
  struct Column {
    std::string_view name;
    Oid type;
    int32_t modifier;
    bool is_identity;
  };

  Oid oid;
  std::vector<Column> columns;

  static RelationMessage Parse(std::string_view message);
};

struct LoggedValue {
  enum Kind : char { kNull = 'n', kUnchanged = 'u', kText = 't' };
  Kind kind;
  std::string_view text;
};

// An insert, update or delete. Its values point into the message.
struct RowMessage {
  char kind = 0;  // I, U or D.
  // Of a delete, and of an update that has changed the identity or whose identity is all columns.
  std::vector<LoggedValue> before;
  // A large value that an update has not touched is kUnchanged, unless `before` has it.
  std::vector<LoggedValue> after;

  // It keeps the memory of the message before.
  void Parse(std::string_view message);
  bool has_unchanged() const;
};

}  // namespace weir::mirror
