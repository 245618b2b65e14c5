# React Native's autolinking adds this folder to the app's own CMake build, for each of the app's ABIs.
cmake_minimum_required(VERSION 3.22)
project(outbox_android LANGUAGES C CXX)

set(root "${CMAKE_CURRENT_SOURCE_DIR}/..")

# SQLite is not part of the NDK. The staged copy has private names and hidden symbols.
add_library(outbox_sqlite STATIC "${root}/third_party/sqlite/sqlite3.c")
target_include_directories(outbox_sqlite SYSTEM PUBLIC "${root}/third_party/sqlite")
target_compile_definitions(outbox_sqlite PRIVATE _FILE_OFFSET_BITS=64)
target_compile_options(outbox_sqlite PRIVATE -w)
set_target_properties(outbox_sqlite PROPERTIES POSITION_INDEPENDENT_CODE ON C_VISIBILITY_PRESET hidden)

# Imported targets stay within this folder, so they cannot meet another library's SQLite or JSON.
add_library(SQLite::SQLite3 INTERFACE IMPORTED)
target_link_libraries(SQLite::SQLite3 INTERFACE outbox_sqlite)
add_library(nlohmann_json::nlohmann_json INTERFACE IMPORTED)
target_include_directories(nlohmann_json::nlohmann_json INTERFACE "${root}/third_party")
add_subdirectory("${root}/core" core)

file(GLOB jni_sources CONFIGURE_DEPENDS src/main/cpp/*.cpp)
add_library(outbox_jni OBJECT ${jni_sources})
outbox_configure(outbox_jni)
target_include_directories(outbox_jni PRIVATE "${root}/bindings")
target_link_libraries(outbox_jni PUBLIC outbox_core)

# liboutbox.so: the queue and JNI. It knows nothing of React, so a job can load it alone.
add_library(outbox_android SHARED)
target_link_libraries(outbox_android PRIVATE outbox_jni)
set_target_properties(outbox_android PROPERTIES OUTPUT_NAME outbox)
target_link_options(outbox_android PRIVATE "LINKER:-z,max-page-size=16384" "LINKER:--no-undefined"
                    "LINKER:--gc-sections" "LINKER:--exclude-libs,ALL")

if(TARGET reactnative)
  add_library(outbox_turbomodule STATIC "${root}/bindings/jsi/OutboxModule.cpp")
  target_compile_features(outbox_turbomodule PUBLIC cxx_std_20)
  target_compile_options(outbox_turbomodule PRIVATE -fexceptions -frtti)
  target_include_directories(outbox_turbomodule PUBLIC "${root}/bindings/jsi" PRIVATE "${root}/core" "${root}/core/include")
  set_target_properties(outbox_turbomodule PROPERTIES POSITION_INDEPENDENT_CODE ON)
  if(COMMAND target_compile_reactnative_options)
    target_compile_reactnative_options(outbox_turbomodule PRIVATE)
    target_compile_options(outbox_turbomodule PRIVATE -Wno-error)
  endif()
  # React Native adds to this list with no PUBLIC or PRIVATE, and CMake refuses a mix of the two forms.
  target_link_libraries(outbox_turbomodule outbox_android jsi reactnative react_codegen_OutboxSpec)
endif()
