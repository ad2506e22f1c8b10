# find_package(hip), with the targets and variables that ROCm documents.
get_filename_component(HIP_PATH "${CMAKE_CURRENT_LIST_DIR}/../../.." ABSOLUTE)
set(HIP_PLATFORM amd)
set(HIP_COMPILER clang)
set(HIP_RUNTIME rocclr)
foreach(prefix hip HIP)
  set(${prefix}_INCLUDE_DIR "${HIP_PATH}/include")
  set(${prefix}_INCLUDE_DIRS "${HIP_PATH}/include")
  set(${prefix}_LIB_INSTALL_DIR "${HIP_PATH}/lib")
  set(${prefix}_BIN_INSTALL_DIR "${HIP_PATH}/bin")
  set(${prefix}_LIBRARY hip::host hip::device)
  set(${prefix}_LIBRARIES hip::host hip::device)
  set(${prefix}_HIPCC_EXECUTABLE "${HIP_PATH}/bin/hipcc")
  set(${prefix}_HIPCONFIG_EXECUTABLE "${HIP_PATH}/bin/hipconfig")
endforeach()
# A project that means FindHIP comes here if the folder where it looks for that doesn't exist.
if(CMAKE_FIND_PACKAGE_NAME STREQUAL "HIP")
  include("${CMAKE_CURRENT_LIST_DIR}/hip-commands.cmake")
endif()
if(TARGET hip::host)
  return()
endif()

add_library(hip::amdhip64 SHARED IMPORTED)
set_target_properties(hip::amdhip64 PROPERTIES
  IMPORTED_LOCATION "${HIP_PATH}/lib/libamdhip64.so.6"
  IMPORTED_SONAME libamdhip64.so.6
  INTERFACE_INCLUDE_DIRECTORIES "${HIP_PATH}/include"
  INTERFACE_COMPILE_DEFINITIONS __HIP_PLATFORM_AMD__=1)

add_library(hip::host INTERFACE IMPORTED)
set_target_properties(hip::host PROPERTIES INTERFACE_LINK_LIBRARIES hip::amdhip64)

# Makes a target's C++ sources HIP, which takes hipcc or amdclang++ as the C++ compiler.
add_library(hip::device INTERFACE IMPORTED)
set_target_properties(hip::device PROPERTIES
  INTERFACE_LINK_LIBRARIES hip::host
  INTERFACE_COMPILE_OPTIONS "$<$<COMPILE_LANGUAGE:CXX>:SHELL:-x hip>"
  INTERFACE_LINK_OPTIONS --hip-link)
if(NOT GPU_TARGETS)
  set(GPU_TARGETS "${AMDGPU_TARGETS}")
endif()
foreach(chip ${GPU_TARGETS})
  set_property(TARGET hip::device APPEND PROPERTY
    INTERFACE_COMPILE_OPTIONS "$<$<COMPILE_LANGUAGE:CXX>:--offload-arch=${chip}>")
  set_property(TARGET hip::device APPEND PROPERTY INTERFACE_LINK_OPTIONS "--offload-arch=${chip}")
endforeach()
