cmake_minimum_required(VERSION 3.16)
project(toy C)

find_package(jitkit 0.1 REQUIRED)
foreach(kind shared static)
  add_executable(${kind} ${SOURCE})
  target_link_libraries(${kind} PRIVATE jitkit::${kind})
endforeach()
