# The engine. The including project provides SQLite::SQLite3 and nlohmann_json::nlohmann_json.
include("${CMAKE_CURRENT_LIST_DIR}/../cmake/Target.cmake")
find_package(Threads REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_library(outbox_core STATIC ${sources})
add_library(outbox::core ALIAS outbox_core)
outbox_configure(outbox_core)
set_target_properties(outbox_core PROPERTIES EXPORT_NAME core)
target_include_directories(outbox_core PUBLIC "$<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>")
target_link_libraries(outbox_core PUBLIC Threads::Threads
                      PRIVATE SQLite::SQLite3 "$<BUILD_INTERFACE:nlohmann_json::nlohmann_json>")
