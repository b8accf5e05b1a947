# A user's project that builds the demo, against an install or, given REPOSITORY, from git.
cmake_minimum_required(VERSION 4.4)
project(demo C CXX)

if(REPOSITORY)
  include(FetchContent)
  FetchContent_Declare(warpheap GIT_REPOSITORY ${REPOSITORY} GIT_TAG main)
  FetchContent_MakeAvailable(warpheap)
else()
  find_package(warpheap 0.1 REQUIRED)
endif()

add_executable(demo graph.c)
target_link_libraries(demo PRIVATE warpheap::emu)

if(TARGET warpheap::cuda)
  enable_language(CUDA)
  configure_file(graph.c graph.cu COPYONLY)
  add_executable(demo_cuda ${PROJECT_BINARY_DIR}/graph.cu)
  set_target_properties(demo_cuda PROPERTIES CUDA_SEPARABLE_COMPILATION ON)
  target_link_libraries(demo_cuda PRIVATE warpheap::cuda)
endif()

add_custom_target(check COMMAND warpheap::command run -- $<TARGET_FILE:demo>)
