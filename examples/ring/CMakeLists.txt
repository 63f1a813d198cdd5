# An ordinary CMake project, which knows nothing of errflow. Try `errflow init` and `errflow mutate` here.
cmake_minimum_required(VERSION 3.13)
project(ring C)
enable_testing()
add_executable(ring_test ring_test.c ring.c)
add_test(NAME ring COMMAND ring_test)
