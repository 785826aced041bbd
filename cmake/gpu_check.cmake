# The program and the folder of scripts/gpu-check.
find_package(CUDAToolkit 12 REQUIRED)
set(CMAKE_CUDA_COMPILER ${CUDAToolkit_NVCC_EXECUTABLE})
set(CMAKE_CUDA_ARCHITECTURES 75-virtual 75-real 80-real 90-real)
enable_language(CUDA)
find_library(CUPTI_LIBRARY libcupti.so.${CUDAToolkit_VERSION_MAJOR} REQUIRED
  HINTS ${CUDAToolkit_LIBRARY_DIR} ${CUPTI_INCLUDE_DIR}/../lib64)

add_executable(check_collector tests/gpu/check_collector.c tests/gpu/device_work.cu)
target_link_libraries(check_collector PRIVATE profiler)
target_link_options(check_collector PRIVATE -static-libstdc++)

file(REAL_PATH ${CUPTI_LIBRARY} cupti_file)
set(only_on_request COMPONENT gpu_check EXCLUDE_FROM_ALL)
install(TARGETS check_collector DESTINATION bin ${only_on_request})
install(FILES ${cupti_file} DESTINATION lib/onnxtop
  RENAME libcupti.so.${CUDAToolkit_VERSION_MAJOR} ${only_on_request})
install(PROGRAMS scripts/gpu-check DESTINATION . ${only_on_request})
