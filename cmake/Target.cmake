include_guard(GLOBAL)

option(OUTBOX_WERROR "Treat warnings as errors" OFF)
option(OUTBOX_UNITY "Compile sources in batches, which is about three times faster from scratch" ON)
set(OUTBOX_BATCH 16 CACHE STRING "Sources in a batch. 0 means all, which takes the least CPU time and the most memory")

# The settings that every target of the project shares. It may include the core's private headers.
function(outbox_configure target)
  target_compile_features(${target} PUBLIC cxx_std_20)
  target_compile_definitions(${target} PRIVATE _FILE_OFFSET_BITS=64)
  target_compile_options(${target} PRIVATE -Wall -Wextra -Wshadow -Wconversion $<$<BOOL:${OUTBOX_WERROR}>:-Werror>)
  # GCC 12 sees overlapping copies and unset values inside std::string and std::optional where there are none.
  target_compile_options(${target} PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-restrict -Wno-maybe-uninitialized -Wno-psabi>)
  # In a batch GCC takes each source for a header.
  target_compile_options(${target} PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)
  target_include_directories(${target} PRIVATE "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/../core")
  set_target_properties(${target} PROPERTIES POSITION_INDEPENDENT_CODE ON CXX_EXTENSIONS OFF CXX_SCAN_FOR_MODULES OFF
                                             VISIBILITY_INLINES_HIDDEN ON CXX_VISIBILITY_PRESET hidden)
  set_target_properties(${target} PROPERTIES UNITY_BUILD ${OUTBOX_UNITY} UNITY_BUILD_BATCH_SIZE ${OUTBOX_BATCH})
endfunction()
