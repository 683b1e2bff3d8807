# A program of your own, on an installed Weir. docs/reference/library.md says how to build it.
cmake_minimum_required(VERSION 3.29)
project(Embed LANGUAGES CXX)

find_package(weir REQUIRED)
add_executable(embed embed.cc)
target_link_libraries(embed PRIVATE Weir::weir)
