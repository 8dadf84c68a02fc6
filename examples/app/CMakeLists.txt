cmake_minimum_required(VERSION 3.16)
project(app C CXX)

find_package(Ingot 0.1 REQUIRED)
ingot_model(digits digits.tflite)

add_executable(app main.cc)
target_link_libraries(app PRIVATE Ingot::cpp)

add_executable(plain_c plain_c.c)
target_link_libraries(plain_c PRIVATE Ingot::c_runtime)
