# A toolchain: Clang from .env/lint, with the system headers and libstdc++ that GCC has in .env/build.

cmake_path(GET CMAKE_CURRENT_LIST_DIR PARENT_PATH root)
file(GLOB gcc LIST_DIRECTORIES true ${root}/.env/build/lib/gcc/*/*)
cmake_path(GET gcc PARENT_PATH target)
cmake_path(GET target FILENAME target)

set(CMAKE_CXX_COMPILER ${root}/.env/lint/bin/clang++)
set(CMAKE_CXX_FLAGS_INIT "--no-default-config --target=${target} --gcc-install-dir=${gcc} \
--sysroot=${root}/.env/build/${target}/sysroot -isystem ${root}/.env/build/include")
set(CMAKE_EXE_LINKER_FLAGS_INIT "-L${root}/.env/build/lib -Wl,-rpath,${root}/.env/build/lib")
