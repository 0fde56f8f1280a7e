# ./build.sh package

set(CPACK_GENERATOR DEB TGZ)
set(CPACK_PACKAGE_DIRECTORY "${PROJECT_BINARY_DIR}/package")
set(CPACK_PACKAGE_FILE_NAME icfuzz-${PROJECT_VERSION}-linux-x86_64)
set(CPACK_PACKAGE_CONTACT "The icfuzz authors" CACHE STRING "The Maintainer field of the .deb")
set(CPACK_PACKAGE_DESCRIPTION "\
Drives a reference and a real x86-64 implementation of the protocol with the
same fuzzed operations and schedules, under libFuzzer or AFL++, and minimises
and explains what it finds. It can test other implementations too.")

string(REGEX MATCH "^[0-9]+" llvm ${CMAKE_C_COMPILER_VERSION})
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION devel)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS llvm-${llvm}) # symbolises sanitizer reports
# For `icfuzz --impl`, and for `--engine afl`.
string(JOIN ", " CPACK_DEBIAN_PACKAGE_RECOMMENDS
       clang-${llvm} libclang-rt-${llvm}-dev lld-${llvm} ninja-build libcapstone-dev libjansson-dev
       libdw-dev
       libglib2.0-dev afl++)

include(CPack)
