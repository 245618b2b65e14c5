cmake_minimum_required(VERSION 3.22)
project(program CXX)

if(OUTBOX_GIT)
  include(FetchContent)
  FetchContent_Declare(outbox GIT_REPOSITORY "${OUTBOX_GIT}" GIT_TAG "${OUTBOX_COMMIT}")
  FetchContent_MakeAvailable(outbox)
else()
  find_package(outbox 1 REQUIRED)
endif()

add_executable(program main.cpp)
target_link_libraries(program PRIVATE outbox::outbox)
