# The JavaScriptCore host, on the sanitized core that scripts/lib.sh builds.
cmake_minimum_required(VERSION 3.22)
project(outbox_jsc_host LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(root "${CMAKE_CURRENT_SOURCE_DIR}/../../..")
set(modules "${CMAKE_CURRENT_SOURCE_DIR}/../node_modules")
set(react "${modules}/react-native/ReactCommon")
set(spec "${root}/js/specs/NativeOutbox.ts")

find_package(PkgConfig REQUIRED)
pkg_check_modules(JSC REQUIRED IMPORTED_TARGET javascriptcoregtk-4.1)

add_custom_command(OUTPUT OutboxSpecJSI.h DEPENDS "${spec}"
                   COMMAND node "${CMAKE_CURRENT_SOURCE_DIR}/codegen.cjs" "${spec}" "${CMAKE_CURRENT_BINARY_DIR}")

add_compile_options(-g1 -fsanitize=address)
add_library(react STATIC "${react}/jsi/jsi/jsi.cpp" "${react}/jsc/JSCRuntime.cpp"
            "${react}/react/bridging/LongLivedObject.cpp" "${react}/react/nativemodule/core/ReactCommon/TurboModule.cpp")
target_include_directories(react SYSTEM PUBLIC stubs "${react}" "${react}/jsi" "${react}/jsc" "${react}/callinvoker"
                           "${react}/react/nativemodule/core" "${react}/react/bridging" "${CMAKE_CURRENT_BINARY_DIR}")
# Without it React Native's assertions need glog.
target_compile_definitions(react PUBLIC NDEBUG)
target_compile_options(react PRIVATE -w)
target_link_libraries(react PUBLIC PkgConfig::JSC)

add_executable(host host.cpp "${root}/bindings/jsi/OutboxModule.cpp" OutboxSpecJSI.h)
target_compile_options(host PRIVATE -Wall -Wextra -Werror)
target_include_directories(host PRIVATE "${root}/bindings" "${root}/bindings/jsi" "${root}/core" "${root}/core/include"
                           "${root}/transports/curl/include")
target_link_options(host PRIVATE -fsanitize=address,undefined)
target_link_libraries(host PRIVATE react "${root}/build/sanitize/transports/curl/liboutbox_curl.a"
                      "${root}/build/sanitize/core/liboutbox_core.a" curl sqlite3)
set_target_properties(react host PROPERTIES UNITY_BUILD ON)
