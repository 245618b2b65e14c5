# The stand-in for a phone app, on the ENGINE hermes or jsc. ENGINE.cmake defines the target `engine`: that runtime,
# JSI, and the core with its libcurl transport.
cmake_minimum_required(VERSION 3.22)
project(outbox_host VERSION 0 LANGUAGES C CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
cmake_path(SET root NORMALIZE "${CMAKE_CURRENT_SOURCE_DIR}/../../..")
set(react "${root}/tests/js/node_modules/react-native/ReactCommon")
set(spec "${root}/js/specs/NativeOutbox.ts")

include(${ENGINE}.cmake)

add_custom_command(OUTPUT OutboxSpecJSI.h DEPENDS "${spec}"
                   COMMAND node "${CMAKE_CURRENT_SOURCE_DIR}/codegen.cjs" "${spec}" "${CMAKE_CURRENT_BINARY_DIR}")

add_library(react STATIC "${react}/react/bridging/LongLivedObject.cpp"
            "${react}/react/nativemodule/core/ReactCommon/TurboModule.cpp" ${react_sources})
target_include_directories(react SYSTEM PUBLIC stubs "${react}" "${react}/jsi" "${react}/jsc" "${react}/callinvoker"
                           "${react}/react/nativemodule/core" "${react}/react/bridging" "${CMAKE_CURRENT_BINARY_DIR}")
# Without it React Native's assertions need glog.
target_compile_definitions(react PUBLIC NDEBUG)
target_compile_options(react PRIVATE -w)
target_link_libraries(react PUBLIC engine)

add_executable(host host.cpp ${ENGINE}.cpp "${root}/bindings/jsi/OutboxModule.cpp" OutboxSpecJSI.h)
target_compile_options(host PRIVATE -Wall -Wextra -Werror)
target_include_directories(host PRIVATE "${root}/bindings" "${root}/bindings/jsi" "${root}/core" "${root}/core/include"
                           "${root}/transports/curl/include")
target_link_libraries(host PRIVATE react)
set_target_properties(react host PROPERTIES UNITY_BUILD ON)
