# Defines fastcb::fastcb, the header-only core. find_package(fastcb) finds this file once
# CMAKE_PREFIX_PATH holds the folder above, which is what fastcb.get_include() returns.
if(NOT TARGET fastcb::fastcb)
  get_filename_component(_fastcb_include "${CMAKE_CURRENT_LIST_DIR}" DIRECTORY)
  add_library(fastcb::fastcb INTERFACE IMPORTED GLOBAL)
  target_include_directories(fastcb::fastcb INTERFACE "${_fastcb_include}")
  target_compile_features(fastcb::fastcb INTERFACE cxx_std_17)
  # The first two let square roots and comparisons vectorise, and change no result. The kernels
  # pass vectors only among themselves, so GCC's notes on their ABI do not apply.
  target_compile_options(fastcb::fastcb INTERFACE -fno-math-errno -fno-trapping-math -Wno-psabi)
  unset(_fastcb_include)
endif()
