#pragma once

#include "ingest/kafka/messages/message_rules.h"

namespace weir::ingest::kafka {

// What the blocks of one batch's Avro messages share.
struct AvroSetting {
  MessageRules& rules;
  input::InputExpectation expected;
  arrow::FieldVector declared;   // By the user.
  arrow::FieldVector suggested;  // For new columns, by all of the batch's schemas.
  int32_t any_schema_id;         // One that suits a table, for the columns of tombstones.
  const Workspace& work;
};

// The rows of a block of Avro messages and tombstones, which are decoded as they are read.
// `setting` must outlive the split.
input::InputSplit SplitOfAvroMessages(std::shared_ptr<arrow::Buffer> records,
                                      const AvroSetting& setting);

}  // namespace weir::ingest::kafka
