file(GLOB sim_sources CONFIGURE_DEPENDS sim/*.cpp)
add_library(sim STATIC ${sim_sources})
outbox_configure(sim)
target_link_libraries(sim PUBLIC test_support SQLite::SQLite3)

file(GLOB workflow_sources CONFIGURE_DEPENDS sim/workflow/*.cpp)
add_library(simulator_main OBJECT simulator.cpp ${workflow_sources})
outbox_configure(simulator_main)
target_link_libraries(simulator_main PUBLIC sim)
add_executable(simulator)
target_link_libraries(simulator PRIVATE simulator_main)

add_executable(disk_tests damage_test.cpp full_disk_test.cpp import_test.cpp io_test.cpp renewal_test.cpp space_test.cpp
               upgrade_test.cpp)
file(ARCHIVE_EXTRACT INPUT "${PROJECT_SOURCE_DIR}/tests/fixtures/queues/format-1.tar.xz"
     DESTINATION "${PROJECT_BINARY_DIR}/format-1")
configure_file("${PROJECT_SOURCE_DIR}/tests/fixtures/queues/grow-format-1.sql" "${PROJECT_BINARY_DIR}" COPYONLY)
file(COPY "${PROJECT_SOURCE_DIR}/tests/fixtures/v10" DESTINATION "${PROJECT_BINARY_DIR}")
outbox_configure(disk_tests)
target_link_libraries(disk_tests PRIVATE sim outbox_curl GTest::gtest_main)

find_package(CURL REQUIRED)
find_library(RAPIDCHECK rapidcheck REQUIRED)
add_executable(property_test property_test.cpp input_property_test.cpp)
outbox_configure(property_test)
target_link_libraries(property_test PRIVATE test_support nlohmann_json::nlohmann_json CURL::libcurl "${RAPIDCHECK}" GTest::gtest_main)

# The simulator over a core with one fault put in: add_mutant(NAME [FILE RIGHT WRONG]...). Its own objects come
# before the core's, and so replace them where nothing is inlined.
function(add_mutant name)
  add_executable(${name})
  math(EXPR last "${ARGC} - 1")
  foreach(file RANGE 1 ${last} 3)
    math(EXPR right "${file} + 1")
    math(EXPR wrong "${file} + 2")
    set(original "${PROJECT_SOURCE_DIR}/core/${ARGV${file}}")
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${original}")
    file(READ "${original}" source)
    string(FIND "${source}" "${ARGV${right}}" found)
    if(found EQUAL -1)
      message(FATAL_ERROR "${name}: core/${ARGV${file}} no longer holds '${ARGV${right}}'")
    endif()
    string(REPLACE "${ARGV${right}}" "${ARGV${wrong}}" source "${source}")
    file(GENERATE OUTPUT ${name}_${file}.cpp CONTENT "${source}")
    target_sources(${name} PRIVATE "${CMAKE_CURRENT_BINARY_DIR}/${name}_${file}.cpp")
  endforeach()
  outbox_configure(${name})
  target_link_libraries(${name} PRIVATE simulator_main)
  target_link_options(${name} PRIVATE LINKER:--allow-multiple-definition)
endfunction()

if(CMAKE_CXX_FLAGS_DEBUG MATCHES sanitize)
  add_mutant(without_flush store/store.cpp "synchronous = FULL" "synchronous = NORMAL")
  add_mutant(told_before_commit queue/delivery/result_waiters.cpp ".at(0)));" ".at(0))); answer.send();")
  # A URL that is too long once it is encoded passes the check, and is refused after the request it replaces is erased.
  add_mutant(destroyed_by_refusal
             rules/validation.cpp "if (!request.url.empty())" "if (!request.url.empty() && request.url.size() < 20000)"
             queue/intake/intake.cpp "RecordTerms terms = termsOf(given);"
             "RecordTerms terms = [&] { try { return termsOf(given); } catch (const Error&) { \
              if (stored.seq != 0) writer_.apply(stored, event::Cleared()); throw; } }();")
  add_mutant(without_room_to_grow store/store.cpp "if (needed <= size) return;" "return;")
  add_mutant(remembering_undone_rows store/store.cpp "requests.invalidate();" "")
  add_mutant(without_relaunch_wait queue/transfer/background_strategy.cpp "std::chrono::seconds(10)" "std::chrono::seconds(0)")
  add_mutant(careless_of_origins rules/tokens.cpp "origin) != credential.origins.end()" "origin) != credential.origins.end() || true")
  add_mutant(using_unflushed_tokens queue/engine.cpp "begin(turn_.durable)" "begin(turn_.durable && !storesTokens())")
  add_mutant(without_wake_task queue/transfer/wake_task.cpp "!gate.renewable ||" "true ||")
  add_mutant(without_handover queue/transfer/background_strategy.cpp "if (task.inProcess) runner_.remake" "if (false) runner_.remake")
  add_mutant(unguarded_in_handover queue/transfer/wake_task.cpp "return task.handOver.has_value()" "return task.key.seq > 0")
  add_mutant(forgetting_moves store/body_files.cpp "if (hasName(name)) moves_.undo" "if (false) moves_.undo")
  add_mutant(mixing_versions rules/resumption.cpp "resumed && continues(head, *resumed)" "resumed || continues(head, {})")
  add_mutant(hogging_slots queue/schedule/slots.cpp "std::chrono::seconds(2)" "std::chrono::seconds(20)")
  add_mutant(going_on_unflushed queue/schedule/scheduler.cpp "needsFlush = record->dependent ||" "needsFlush =")
  add_mutant(keeping_stale_values queue/dependencies/dependencies.cpp "other && isUnsent(*other)" "false")
  add_mutant(storing_refused_batches queue/dependencies/dependencies.cpp "throw LateRefusal(" "throw Error(ErrorCode::Invalid, ")
endif()

if(CMAKE_CXX_COMPILER_ID STREQUAL Clang)
  add_executable(fuzzer fuzzer.cpp)
  outbox_configure(fuzzer)
  target_link_libraries(fuzzer PRIVATE sim)
  target_compile_options(fuzzer PRIVATE -fsanitize=fuzzer)
  target_link_options(fuzzer PRIVATE -fsanitize=fuzzer)
endif()

# The core's tests that use threads, for ThreadSanitizer.
add_executable(thread_tests ../core/queue_test.cpp)
outbox_configure(thread_tests)
target_link_libraries(thread_tests PRIVATE test_support GTest::gtest_main)
