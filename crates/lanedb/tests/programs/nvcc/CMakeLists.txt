# A CUDA project with nothing in it about lanedb.
cmake_minimum_required(VERSION 3.21)
project(app LANGUAGES CXX CUDA)
find_package(CUDAToolkit 12 REQUIRED)
add_library(callee STATIC callee.cu)
add_executable(app caller.cu main.cpp)
set_target_properties(callee app PROPERTIES CUDA_SEPARABLE_COMPILATION ON)
target_compile_options(app PRIVATE $<$<COMPILE_LANGUAGE:CUDA>:--expt-relaxed-constexpr -G -Xcompiler=-Wall>)
target_link_libraries(app PRIVATE callee CUDA::cudart)
