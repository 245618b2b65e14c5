file(GLOB sim_sources CONFIGURE_DEPENDS sim/*.cpp)
add_library(sim STATIC ${sim_sources})
outbox_configure(sim)
target_link_libraries(sim PUBLIC test_support SQLite::SQLite3)

add_executable(simulator simulator.cpp)
outbox_configure(simulator)
target_link_libraries(simulator PRIVATE sim)
