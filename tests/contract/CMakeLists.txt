# With no argument it tests the simulator's ports. test_ports.py gives it a broker.
add_executable(test_ports test_ports.c world.c)
target_link_libraries(test_ports PRIVATE fm_simulated_kafka)
add_test(NAME test_ports COMMAND test_ports)
