# find_package(HIP MODULE), for a project that has put this folder in CMAKE_MODULE_PATH.
include("${CMAKE_CURRENT_LIST_DIR}/hip-config.cmake")
set(HIP_FOUND TRUE)
