# macOS 13.3 on x86-64, by way of zig. scripts/suites/macos names the compilers and the folder of the libraries.
set(CMAKE_SYSTEM_NAME Darwin)
set(CMAKE_SYSTEM_VERSION 22.4.0)
set(CMAKE_SYSTEM_PROCESSOR x86_64)

# Nothing of this machine's is found by accident.
set(CMAKE_FIND_ROOT_PATH "$ENV{MACOS_LIBRARIES}")
set(CMAKE_PREFIX_PATH "$ENV{MACOS_LIBRARIES}")
set(CMAKE_FIND_ROOT_PATH_MODE_PROGRAM NEVER)
set(CMAKE_FIND_ROOT_PATH_MODE_INCLUDE ONLY)
set(CMAKE_FIND_ROOT_PATH_MODE_LIBRARY ONLY)
set(CMAKE_FIND_ROOT_PATH_MODE_PACKAGE ONLY)
set(CMAKE_DISABLE_FIND_PACKAGE_PkgConfig ON)

set(CMAKE_AR llvm-ar-19)
set(CMAKE_RANLIB llvm-ranlib-19)
set(CMAKE_INSTALL_NAME_TOOL llvm-install-name-tool-19)
