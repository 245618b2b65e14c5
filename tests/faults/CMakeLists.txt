file(GLOB sim_sources CONFIGURE_DEPENDS sim/*.cpp)
add_library(sim STATIC ${sim_sources})
outbox_configure(sim)
target_link_libraries(sim PUBLIC test_support SQLite::SQLite3)

add_library(simulator_main OBJECT simulator.cpp)
outbox_configure(simulator_main)
target_link_libraries(simulator_main PUBLIC sim)
add_executable(simulator)
target_link_libraries(simulator PRIVATE simulator_main)

add_executable(disk_tests damage_test.cpp full_disk_test.cpp io_test.cpp)
outbox_configure(disk_tests)
target_link_libraries(disk_tests PRIVATE sim GTest::gtest_main)

find_library(RAPIDCHECK rapidcheck REQUIRED)
add_executable(property_test property_test.cpp)
outbox_configure(property_test)
target_link_libraries(property_test PRIVATE test_support "${RAPIDCHECK}" GTest::gtest_main)

# The simulator over a core with one fault put in. Its own object comes before the core's, and so replaces it
# where nothing is inlined.
function(add_mutant name file right wrong)
  set(original "${PROJECT_SOURCE_DIR}/core/${file}")
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${original}")
  file(READ "${original}" source)
  string(REPLACE "${right}" "${wrong}" source "${source}")
  file(GENERATE OUTPUT ${name}.cpp CONTENT "${source}")
  add_executable(${name} "${CMAKE_CURRENT_BINARY_DIR}/${name}.cpp")
  outbox_configure(${name})
  target_link_libraries(${name} PRIVATE simulator_main)
  target_link_options(${name} PRIVATE LINKER:--allow-multiple-definition)
endfunction()

if(CMAKE_CXX_FLAGS_DEBUG MATCHES sanitize)
  add_mutant(without_flush store/store.cpp "synchronous = FULL" "synchronous = NORMAL")
  add_mutant(told_before_commit queue/delivery.cpp "context_.announcer.reply(answer, journal" "answer.resolve(journal")
  add_mutant(without_relaunch_wait queue/recovery.cpp "std::chrono::seconds(10)" "std::chrono::seconds(0)")
endif()

if(CMAKE_CXX_COMPILER_ID STREQUAL Clang)
  add_executable(fuzzer fuzzer.cpp)
  outbox_configure(fuzzer)
  target_link_libraries(fuzzer PRIVATE sim)
  target_link_options(fuzzer PRIVATE -fsanitize=fuzzer)
endif()

# The core's tests that use threads, for ThreadSanitizer.
add_executable(thread_tests ../core/queue_test.cpp)
outbox_configure(thread_tests)
target_link_libraries(thread_tests PRIVATE test_support GTest::gtest_main)
