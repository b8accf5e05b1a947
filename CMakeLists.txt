cmake_minimum_required(VERSION 3.25)
project(warpheap VERSION 0.1.0 DESCRIPTION "A heap for GPU kernels" LANGUAGES C CXX)

include(GNUInstallDirs)
if(PROJECT_IS_TOP_LEVEL)
  include(CTest)
  if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
  endif()
endif()

option(WARPHEAP_WERROR "Treat warnings as errors" OFF)
set(WARPHEAP_REQUIRE "" CACHE STRING "Back ends that must be built: any of cuda, hip, openmp, emu")
set(WARPHEAP_SKIP "" CACHE STRING "Back ends not to build")

include(cmake/common.cmake)

add_library(warpheap_runtime SHARED
  host/runtime/arena.c host/runtime/check.c host/runtime/options.c host/runtime/report.c host/runtime/runtime.c
  host/runtime/snapshot.c host/runtime/stats.c host/runtime/text.c)
wh_own_target(warpheap_runtime)
# Its exit handler must outlive a plug-in that brought it in.
target_link_options(warpheap_runtime PRIVATE LINKER:-z,nodelete)
set_target_properties(warpheap_runtime PROPERTIES OUTPUT_NAME warpheap EXPORT_NAME runtime
  VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
install(TARGETS warpheap_runtime EXPORT warpheap)

foreach(back_end cuda hip openmp emu)
  set(missing "")
  if(back_end IN_LIST WARPHEAP_SKIP)
    set(missing "WARPHEAP_SKIP names it")
  else()
    include(cmake/${back_end}.cmake)
  endif()
  if(NOT missing)
    message(STATUS "warpheap: building the ${back_end} back end")
    list(APPEND WH_BACK_ENDS ${back_end})
  elseif(back_end IN_LIST WARPHEAP_REQUIRE)
    message(FATAL_ERROR "warpheap: the ${back_end} back end is required, but ${missing}")
  else()
    message(STATUS "warpheap: skipping the ${back_end} back end: ${missing}")
  endif()
endforeach()

include(cmake/install.cmake)

if(PROJECT_IS_TOP_LEVEL)
  add_subdirectory(examples)
  if(BUILD_TESTING)
    add_subdirectory(test)
  endif()
endif()
