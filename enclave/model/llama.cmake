# Read by CMake when llama.cpp is built; .cargo/config.toml names it.

# llama-cpp-2 cannot switch this library off, and nothing here calls it.
set(LLAMA_BUILD_COMMON OFF)
