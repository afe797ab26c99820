# cmake -B build -DCMAKE_BUILD_TYPE=Release \
#   -DCMAKE_PREFIX_PATH="$(python -c 'import fastcb; print(fastcb.get_include())')"
# cmake --build build && build/prefetch
cmake_minimum_required(VERSION 3.15)
project(prefetch CXX)

find_package(fastcb REQUIRED)
add_executable(prefetch prefetch.cpp)
target_link_libraries(prefetch PRIVATE fastcb::fastcb)
