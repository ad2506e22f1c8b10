// hipRTC: templates by name, headers, errors, and bitcode that is linked later.
#include <hip/hiprtc.h>

#include <string>
#include <vector>

#include "expect.h"

const char *TEXT = R"(#include "factor.h"
template <class T> __global__ void scale(T *cells) {
  int t = threadIdx.x;
  cells[t] = t * FACTOR;
})";

hiprtcProgram create(const char *text, const char *name) {
  const char *header = "#define FACTOR 3\nstatic_assert(sizeof(__half) == sizeof(hip_bfloat16) && HIP_PI_F > 3);",
             *header_name = "factor.h";
  hiprtcProgram program;
  expect(hiprtcCreateProgram(&program, text, name, 1, &header, &header_name) == HIPRTC_SUCCESS);
  return program;
}

template <class Size, class Get> std::string take(hiprtcProgram program, Size size_of, Get get) {
  size_t size;
  expect(size_of(program, &size) == HIPRTC_SUCCESS);
  std::string bytes(size, 0);
  expect(get(program, bytes.data()) == HIPRTC_SUCCESS);
  return bytes;
}

int last_cell(const void *code, const char *name, int threads) {
  hipModule_t module;
  hipFunction_t kernel;
  int *cells = zeroed<int>(8);
  void *arguments[] = {&cells};
  must(hipModuleLoadData(&module, code));
  must(hipModuleGetFunction(&kernel, module, name));
  must(hipModuleLaunchKernel(kernel, 1, 1, 1, threads, 1, 1, 0, nullptr, arguments, nullptr));
  return fetch(cells + 7);
}

void templates(int threads) {
  hiprtcProgram program = create(TEXT, "../scale.hip");
  const char *name, *options[] = {"-O0"};
  expect(hiprtcAddNameExpression(program, "scale<int>") == HIPRTC_SUCCESS);
  expect(hiprtcCompileProgram(program, 1, options) == HIPRTC_SUCCESS);
  expect(hiprtcGetLoweredName(program, "other", &name) == HIPRTC_ERROR_NAME_EXPRESSION_NOT_VALID);
  expect(hiprtcGetLoweredName(program, "scale<int>", &name) == HIPRTC_SUCCESS);
  std::printf("%s %d\n", name, last_cell(take(program, hiprtcGetCodeSize, hiprtcGetCode).data(), name, threads));
  expect(hiprtcDestroyProgram(&program) == HIPRTC_SUCCESS);
}

void errors() {
  hiprtcProgram program = create("int x = y;", "wrong.hip");
  expect(hiprtcCompileProgram(program, 0, nullptr) == HIPRTC_ERROR_COMPILATION);
  expect(take(program, hiprtcGetProgramLogSize, hiprtcGetProgramLog).find("wrong.hip:1:9: error") != std::string::npos);
}

void linking() {
  hiprtcLinkState link;
  expect(hiprtcLinkCreate(0, nullptr, nullptr, &link) == HIPRTC_SUCCESS);
  for (auto text : {"__device__ int f(int); extern \"C\" __global__ void k(int *c) { c[7] = f(6); }",
                    "__device__ int f(int x) { return x * 7; }"}) {
    const char *option = "-fgpu-rdc";
    hiprtcProgram program = create(text, nullptr);
    expect(hiprtcCompileProgram(program, 1, &option) == HIPRTC_SUCCESS);
    std::string bits = take(program, hiprtcGetBitcodeSize, hiprtcGetBitcode);
    expect(!hiprtcLinkAddData(link, HIPRTC_JIT_INPUT_LLVM_BITCODE, bits.data(), bits.size(), "", 0, nullptr, nullptr));
  }
  void *code;
  size_t size;
  expect(hiprtcLinkComplete(link, &code, &size) == HIPRTC_SUCCESS && last_cell(code, "k", 1) == 42);
}

int main(int count, char **words) {
  templates(count > 1 ? std::atoi(words[1]) : 8);
  if (count == 1) RUN(errors), RUN(linking);
}
