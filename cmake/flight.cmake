# weir-serve, the Flight server. `weir serve` starts it, so that nothing else links or loads gRPC.

find_package(ArrowFlightSql 23 REQUIRED)
find_package(gRPC REQUIRED)

weir_sources(flight_sources flight)
weir_executable(weir_serve ${flight_sources})
target_link_libraries(weir_serve PRIVATE
  weir_catalog weir_monitor $<LINK_ONLY:ArrowFlightSql::arrow_flight_sql_shared> $<LINK_ONLY:gRPC::grpc++>
  $<LINK_ONLY:absl::log_initialize> $<LINK_ONLY:OpenSSL::Crypto>)
set_target_properties(weir_serve PROPERTIES OUTPUT_NAME weir-serve)
