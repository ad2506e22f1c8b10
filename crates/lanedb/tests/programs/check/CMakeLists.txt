cmake_minimum_required(VERSION 3.20)
project(app CXX)
enable_testing()

add_executable(app app.cpp)
target_compile_options(app PRIVATE -g --offload-arch=gfx942)

add_test(NAME fine COMMAND app fine)
add_test(NAME overrun COMMAND app overrun)
