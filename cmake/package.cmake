# `cpack` makes a Debian package and a tarball of the back ends that were built.
set(CPACK_GENERATOR DEB TGZ)
set(CPACK_PACKAGE_CONTACT "The warpheap maintainers")
set(CPACK_PACKAGE_DESCRIPTION "It replaces malloc and free in CUDA, HIP and OpenMP target kernels at link time,
finds leaks, profiles the heap, and runs kernels on a CPU for tests.")
set(CPACK_PACKAGE_FILE_NAME warpheap-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION devel)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS "g++, libdw-dev, pkg-config")
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "cmake, libcmocka-dev, clang-19, clang-tools-19, lld-19, libomp-19-dev, hipcc")
set(CPACK_SOURCE_GENERATOR "")
include(CPack)
