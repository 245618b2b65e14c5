# The package's CMake file as React Native's autolinking adds it, as far as compiling outbox_turbomodule needs.
cmake_minimum_required(VERSION 3.22)
project(outbox_turbomodule_test LANGUAGES C CXX)

set(OUTBOX_PACKAGE "" CACHE PATH "The unpacked npm package")
set(REACT_NATIVE "" CACHE PATH "React Native's npm package")
set(REACT_HEADERS "" CACHE STRING "The folders of React Native's headers, and of the libraries that they include")
set(CODEGEN "" CACHE PATH "What React Native's codegen wrote for Android")

include("${REACT_NATIVE}/ReactCommon/cmake-utils/react-native-flags.cmake")
include("${REACT_NATIVE}/ReactAndroid/cmake-utils/folly-flags.cmake")
add_compile_options(-stdlib=libc++ ${folly_FLAGS})
foreach(library reactnative jsi fbjni)
  add_library(${library} INTERFACE)
  target_include_directories(${library} SYSTEM INTERFACE ${REACT_HEADERS})
endforeach()

add_subdirectory("${CODEGEN}/jni" codegen)
add_subdirectory("${OUTBOX_PACKAGE}/android" android)
