#pragma once

#include <curl/curl.h>
#include <librdkafka/rdkafka.h>

#include <memory>

#include "base/shared_library.h"

namespace weir::ingest::kafka {

// What Weir calls of librdkafka, and of the libcurl that librdkafka loads.
struct Library {
  SharedLibrary library{"librdkafka.so.1"};

  WEIR_IMPORT(rd_kafka_AdminOptions_destroy);
  WEIR_IMPORT(rd_kafka_AdminOptions_new);
  WEIR_IMPORT(rd_kafka_AdminOptions_set_request_timeout);
  WEIR_IMPORT(rd_kafka_AlterConsumerGroupOffsets);
  WEIR_IMPORT(rd_kafka_AlterConsumerGroupOffsets_destroy);
  WEIR_IMPORT(rd_kafka_AlterConsumerGroupOffsets_new);
  WEIR_IMPORT(rd_kafka_AlterConsumerGroupOffsets_result_groups);
  WEIR_IMPORT(rd_kafka_DescribeCluster);
  WEIR_IMPORT(rd_kafka_DescribeCluster_result_cluster_id);
  WEIR_IMPORT(rd_kafka_DescribeTopics);
  WEIR_IMPORT(rd_kafka_DescribeTopics_result_topics);
  WEIR_IMPORT(rd_kafka_TopicCollection_destroy);
  WEIR_IMPORT(rd_kafka_TopicCollection_of_topic_names);
  WEIR_IMPORT(rd_kafka_TopicDescription_error);
  WEIR_IMPORT(rd_kafka_TopicDescription_name);
  WEIR_IMPORT(rd_kafka_TopicDescription_partitions);
  WEIR_IMPORT(rd_kafka_TopicDescription_topic_id);
  WEIR_IMPORT(rd_kafka_Uuid_base64str);
  WEIR_IMPORT(rd_kafka_Uuid_least_significant_bits);
  WEIR_IMPORT(rd_kafka_conf_destroy);
  WEIR_IMPORT(rd_kafka_conf_new);
  WEIR_IMPORT(rd_kafka_conf_set);
  WEIR_IMPORT(rd_kafka_conf_set_error_cb);
  WEIR_IMPORT(rd_kafka_conf_set_log_cb);
  WEIR_IMPORT(rd_kafka_conf_set_opaque);
  WEIR_IMPORT(rd_kafka_consumer_poll);
  WEIR_IMPORT(rd_kafka_destroy_flags);
  WEIR_IMPORT(rd_kafka_err2str);
  WEIR_IMPORT(rd_kafka_error_code);
  WEIR_IMPORT(rd_kafka_error_destroy);
  WEIR_IMPORT(rd_kafka_error_string);
  WEIR_IMPORT(rd_kafka_event_destroy);
  WEIR_IMPORT(rd_kafka_event_error);
  WEIR_IMPORT(rd_kafka_event_error_string);
  WEIR_IMPORT(rd_kafka_group_result_error);
  WEIR_IMPORT(rd_kafka_group_result_partitions);
  WEIR_IMPORT(rd_kafka_incremental_assign);
  WEIR_IMPORT(rd_kafka_incremental_unassign);
  WEIR_IMPORT(rd_kafka_message_destroy);
  WEIR_IMPORT(rd_kafka_message_errstr);
  WEIR_IMPORT(rd_kafka_message_timestamp);
  WEIR_IMPORT(rd_kafka_metadata);
  WEIR_IMPORT(rd_kafka_metadata_destroy);
  WEIR_IMPORT(rd_kafka_new);
  WEIR_IMPORT(rd_kafka_offsets_for_times);
  WEIR_IMPORT(rd_kafka_poll);
  WEIR_IMPORT(rd_kafka_queue_destroy);
  WEIR_IMPORT(rd_kafka_queue_new);
  WEIR_IMPORT(rd_kafka_queue_poll);
  WEIR_IMPORT(rd_kafka_topic_destroy);
  WEIR_IMPORT(rd_kafka_topic_name);
  WEIR_IMPORT(rd_kafka_topic_new);
  WEIR_IMPORT(rd_kafka_topic_partition_list_add);
  WEIR_IMPORT(rd_kafka_topic_partition_list_destroy);
  WEIR_IMPORT(rd_kafka_topic_partition_list_new);

  WEIR_IMPORT(curl_easy_cleanup);
  WEIR_IMPORT(curl_easy_getinfo);
  WEIR_IMPORT(curl_easy_init);
  WEIR_IMPORT(curl_easy_perform);
  WEIR_IMPORT(curl_easy_setopt);
  WEIR_IMPORT(curl_easy_strerror);
};

// The first call loads it, and throws if it cannot.
inline const Library& Lib() {
  static const Library kLibrary;
  return kLibrary;
}

template <typename T>
using Owned = std::unique_ptr<T, void (*)(T*)>;

}  // namespace weir::ingest::kafka
