cmake_minimum_required(VERSION 3.22)
project(qmind_ros)

find_package(ament_cmake REQUIRED)
find_package(ament_cmake_python REQUIRED)
find_package(rosidl_default_generators REQUIRED)
find_package(geometry_msgs REQUIRED)
find_package(std_msgs REQUIRED)

file(GLOB interfaces RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} CONFIGURE_DEPENDS
  msg/*.msg srv/*.srv action/*.action)
rosidl_generate_interfaces(${PROJECT_NAME} ${interfaces} DEPENDENCIES geometry_msgs std_msgs)
include(resource/ros_wheels.cmake)

# Not ament_python_install_package(): rosidl has already called it for this name.
ament_get_python_install_dir(python_dir)
install(DIRECTORY qmind_ros/ DESTINATION ${python_dir}/qmind_ros
  PATTERN "__pycache__" EXCLUDE PATTERN "*.pyc" EXCLUDE)
# Bags are read and written with no ROS, so Python needs the definitions as text too.
install(DIRECTORY msg DESTINATION ${python_dir}/qmind_ros)

function(install_executable name module arguments)
  configure_file(resource/executable.in bin/${name} @ONLY FILE_PERMISSIONS
    OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)
  install(PROGRAMS ${CMAKE_CURRENT_BINARY_DIR}/bin/${name} DESTINATION lib/${PROJECT_NAME})
endfunction()

foreach(node belief_node decision_node monitor_node trainer_node)
  install_executable(${node} qmind_ros.nodes.start "\"${node}\"")
endforeach()
install_executable(qmind qmind_ros.cli.main "")
install(PROGRAMS ${CMAKE_CURRENT_BINARY_DIR}/bin/qmind DESTINATION bin)

install(DIRECTORY config launch resource DESTINATION share/${PROJECT_NAME}
  PATTERN "__pycache__" EXCLUDE PATTERN "*.in" EXCLUDE PATTERN "*.cmake" EXCLUDE)

ament_export_dependencies(rosidl_default_runtime)
ament_package()
