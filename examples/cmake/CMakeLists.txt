# An ordinary project, which knows nothing of loader. docs/programs.md shows how to run its tests.
cmake_minimum_required(VERSION 3.18)
project(scan CXX)

option(SCAN_ON_GPU "Build the scan with CUDA" OFF)
if(SCAN_ON_GPU)
  enable_language(CUDA)
  add_library(scan scan.cu)
else()
  add_library(scan scan.cc)
endif()

add_executable(demo demo.cc)
target_link_libraries(demo scan)

find_package(GTest REQUIRED)
add_executable(scan_test scan_test.cc)
target_link_libraries(scan_test scan GTest::gtest_main)

enable_testing()
add_test(NAME demo COMMAND demo 100)
set_tests_properties(demo PROPERTIES PASS_REGULAR_EXPRESSION "^5050\n$")
include(GoogleTest)
gtest_discover_tests(scan_test)
