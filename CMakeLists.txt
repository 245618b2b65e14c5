cmake_minimum_required(VERSION 3.22)
project(outbox VERSION 1.0.0 DESCRIPTION "A durable queue for HTTP requests and uploads" LANGUAGES CXX)

option(OUTBOX_BUILD_CLI "Build the outbox command" ${PROJECT_IS_TOP_LEVEL})
option(OUTBOX_BUILD_TESTS "Build the tests" OFF)
option(OUTBOX_INSTALL "Make install and package rules" ${PROJECT_IS_TOP_LEVEL})

if(PROJECT_IS_TOP_LEVEL)
  if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
  endif()
  set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
  set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}")
endif()

include(GNUInstallDirs)
find_package(SQLite3 3.38 REQUIRED)
find_package(nlohmann_json 3.10 REQUIRED)

add_subdirectory(core)
add_subdirectory(transports/curl)
add_subdirectory(ipc)

# What a desktop program links: the queue, the libcurl transport and the socket for the outbox command.
add_library(outbox INTERFACE)
add_library(outbox::outbox ALIAS outbox)
target_link_libraries(outbox INTERFACE outbox_core outbox_curl outbox_ipc)

if(OUTBOX_BUILD_CLI)
  add_subdirectory(cli)
endif()
if(OUTBOX_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests EXCLUDE_FROM_ALL)
endif()
if(OUTBOX_INSTALL)
  include(cmake/Install.cmake)
endif()
