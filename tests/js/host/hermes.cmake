# Meta's Hermes for Android on x86-64, with the JSI and the C++ library that React Native ships, on glibc.
# HERMES_AAR and REACT_AAR are the unpacked Android libraries.
set(llvm /usr/lib/llvm-19)
set(libraries "${CMAKE_CURRENT_BINARY_DIR}/android")
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY "${libraries}")

# The NDK's libc++ is LLVM's under another namespace.
file(READ "${llvm}/include/c++/v1/__config_site" site)
string(REPLACE "_LIBCPP_ABI_NAMESPACE __1" "_LIBCPP_ABI_NAMESPACE __ndk1" site "${site}")
file(GENERATE OUTPUT ndk/__config_site CONTENT "${site}")
string(APPEND CMAKE_CXX_FLAGS " -nostdinc++ -isystem \"${CMAKE_CURRENT_BINARY_DIR}/ndk\" -isystem ${llvm}/include/c++/v1")

add_library(log SHARED bionic/bionic.c)
set_target_properties(log PROPERTIES C_STANDARD 23)

foreach(original "${HERMES_AAR}/jni/x86_64/libhermesvm.so" "${REACT_AAR}/jni/x86_64/libjsi.so"
                 "${REACT_AAR}/jni/x86_64/libfbjni.so" "${REACT_AAR}/jni/x86_64/libc++_shared.so")
  cmake_path(GET original FILENAME name)
  add_custom_command(OUTPUT "${libraries}/${name}" DEPENDS "${original}" bionic/detach.mjs
                     COMMAND node "${CMAKE_CURRENT_SOURCE_DIR}/bionic/detach.mjs" "${original}" "${libraries}/${name}")
  list(APPEND android "${libraries}/${name}")
endforeach()
add_custom_target(android_libraries DEPENDS ${android})

find_package(SQLite3 REQUIRED)
find_package(nlohmann_json REQUIRED)
set(OUTBOX_BATCH 0)
add_subdirectory("${root}/core" core)
add_subdirectory("${root}/transports/curl" curl)

add_library(engine INTERFACE)
add_dependencies(engine android_libraries)
target_include_directories(engine SYSTEM INTERFACE "${HERMES_AAR}/prefab/modules/hermesvm/include")
# Each of Android's libraries has LLVM's unwinder to itself, and an exception cannot pass from that to GCC's.
target_link_libraries(engine INTERFACE outbox_curl log ${android} "${llvm}/lib/libunwind.a")
target_link_options(engine INTERFACE -nostdlib++ LINKER:--no-as-needed,--allow-shlib-undefined,--exclude-libs,libunwind.a)
