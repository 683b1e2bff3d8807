#pragma once

#include <functional>
#include <map>
#include <string>

#include "codec/avro/schema.h"
#include "memory/byte_buffer.h"

// The records of the metadata table's `files` partition. Each lists the files of one partition,
// but for one that lists the partitions.
namespace weir::hudi {

constexpr std::string_view kAllPartitionsKey = "__all_partitions__";

// The key of a partition's record, which is also its name among all partitions.
inline std::string KeyOfPartition(const std::string& path) { return path.empty() ? "." : path; }
inline std::string PartitionOfKey(const std::string& key) { return key == "." ? "" : key; }

// Sizes by name. In a change, a name may also be removed.
using Listing = std::map<std::string, int64_t>;
constexpr int64_t kRemoved = -1;
// About what a name takes in one.
constexpr int64_t kListedNameBytes = 200;

// Each release of Hudi has a schema of its own, with more fields that are null here.
class ListingCodec {
 public:
  static Result<ListingCodec> Make(std::string schema_text);

  const std::string& schema_text() const { return schema_text_; }
  // The schema as a commit has it.
  std::string SchemaWithoutMetaColumns() const;

  // Gives `take` each name, with its size or kRemoved.
  Status Decode(std::string_view record,
                const std::function<void(std::string_view, int64_t)>& take) const;
  // As Hudi does, it leaves the key to the cell.
  void Encode(std::string_view key, const Listing& listing, ByteBuffer& out) const;

 private:
  enum class Role : uint8_t { kKey, kType, kListing, kText, kOther };
  struct Field {
    Role role;
    int null_branch;  // Of a union.
  };

  std::string schema_text_;
  std::vector<Field> fields_;
};

}  // namespace weir::hudi
