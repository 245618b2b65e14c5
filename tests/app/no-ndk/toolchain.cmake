# Builds for Linux against the x86_64 libraries of React Native's AAR. The result shows that all links; it cannot run.
# REACT_AAR and FBJNI_AAR, in the environment, name the unpacked AARs.

# Android's libc++ has its own inline namespace.
set(site "${CMAKE_BINARY_DIR}/libc++/__config_site")
file(CONFIGURE OUTPUT "${site}" CONTENT [[
#include_next <__config_site>
#undef _LIBCPP_ABI_NAMESPACE
#define _LIBCPP_ABI_NAMESPACE __ndk1
]])

# The JDK's jni.h names two types otherwise than Android's does, and they are part of symbols.
set(jni "-isystem $ENV{JAVA_HOME}/include -isystem $ENV{JAVA_HOME}/include/linux -DJavaVM_=_JavaVM -DJNIEnv_=_JNIEnv")
set(CMAKE_CXX_FLAGS_INIT "-stdlib=libc++ -I${CMAKE_BINARY_DIR}/libc++ ${jni} -DNDEBUG")
set(CMAKE_CXX_STANDARD_LIBRARIES "-nostdlib++ $ENV{REACT_AAR}/jni/x86_64/libc++_shared.so")
# As the NDK does.
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_SHARED_LINKER_FLAGS_INIT "-Wl,--no-undefined")
set(CMAKE_TRY_COMPILE_TARGET_TYPE STATIC_LIBRARY)

# In place of the files that Gradle makes from the AARs' prefab folders.
set(ReactAndroid_DIR "${CMAKE_CURRENT_LIST_DIR}")
set(fbjni_DIR "${CMAKE_CURRENT_LIST_DIR}")

function(import_prefab package aar module)
  set(folder "${aar}/prefab/modules/${module}")
  add_library(${package}::${module} SHARED IMPORTED GLOBAL)
  set_target_properties(${package}::${module} PROPERTIES IMPORTED_LOCATION "${folder}/libs/android.x86_64/lib${module}.so"
                                                         INTERFACE_INCLUDE_DIRECTORIES "${folder}/include")
endfunction()
