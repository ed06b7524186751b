# colcon runs this directly; pip runs it through setup.py, for the messages alone.
cmake_minimum_required(VERSION 3.21)
project(swim_pose_ros)

if(NOT "$ENV{ROS_DISTRO}" MATCHES "^(jazzy)?$")
  # The leading space stops CMake from wrapping the line.
  message(FATAL_ERROR
    " ROS_DISTRO=$ENV{ROS_DISTRO} is not supported; the supported distribution is jazzy.")
endif()

find_package(ament_cmake REQUIRED)
find_package(ament_cmake_python REQUIRED)
find_package(rosidl_default_generators REQUIRED)
find_package(builtin_interfaces REQUIRED)
find_package(std_msgs REQUIRED)

file(GLOB messages RELATIVE "${PROJECT_SOURCE_DIR}" CONFIGURE_DEPENDS msg/*.msg)
rosidl_generate_interfaces(${PROJECT_NAME} ${messages} DEPENDENCIES builtin_interfaces std_msgs)
include(cmake/wheel_includes.cmake)

# Most of the build is spent parsing the same headers, so each library is compiled as one unit.
# The C generator's files and the C++ introspection do not compile that way.
get_directory_property(libraries BUILDSYSTEM_TARGETS)
list(FILTER libraries INCLUDE REGEX "typesupport|generator_py$")
list(FILTER libraries EXCLUDE REGEX "introspection_cpp")
set_target_properties(${libraries} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
set_property(TARGET ${libraries} APPEND PROPERTY COMPILE_OPTIONS -Wno-redundant-decls)

# rosidl has claimed the Python package of this name, so the modules are copied in beside its msg/.
install(DIRECTORY ${PROJECT_NAME} DESTINATION "${PYTHON_INSTALL_DIR}"
  PATTERN "__pycache__" EXCLUDE
  # An editable pip install leaves its own build of the messages in the source tree.
  PATTERN "msg" EXCLUDE
  PATTERN "*.so" EXCLUDE)
install(DIRECTORY scripts/ DESTINATION lib/${PROJECT_NAME} USE_SOURCE_PERMISSIONS)
install(DIRECTORY launch config DESTINATION share/${PROJECT_NAME} PATTERN "__pycache__" EXCLUDE)

ament_export_dependencies(rosidl_default_runtime)
ament_package()
