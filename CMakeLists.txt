# One tree builds every configuration. docs/developing.md describes its layout.
cmake_minimum_required(VERSION 3.25)

include(cmake/Toolchain.cmake)
project(icfuzz VERSION 0.1.0 LANGUAGES C
        DESCRIPTION "Fuzzer and differential tester for HotSpot's inline cache lifecycle")
require_supported_compiler()

include(cmake/Parts.cmake)
include(cmake/Programs.cmake)
include(cmake/Tests.cmake)
include(cmake/Bench.cmake)
include(cmake/Install.cmake)
