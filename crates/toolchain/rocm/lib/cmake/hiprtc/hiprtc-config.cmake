# find_package(hiprtc).
if(NOT TARGET hiprtc::hiprtc)
  get_filename_component(hiprtc_root "${CMAKE_CURRENT_LIST_DIR}/../../.." ABSOLUTE)
  add_library(hiprtc::hiprtc SHARED IMPORTED)
  set_target_properties(hiprtc::hiprtc PROPERTIES
    IMPORTED_LOCATION "${hiprtc_root}/lib/libhiprtc.so.6"
    IMPORTED_SONAME libhiprtc.so.6
    INTERFACE_INCLUDE_DIRECTORIES "${hiprtc_root}/include"
    INTERFACE_COMPILE_DEFINITIONS __HIP_PLATFORM_AMD__=1)
endif()
