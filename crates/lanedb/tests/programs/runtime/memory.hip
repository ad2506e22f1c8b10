// Each kind of memory, and each shape of copy.
#include "expect.h"

__managed__ int tally = 7;
__constant__ int table[4] = {1, 2, 3, 4};
__global__ void add_to_tally(int index) { tally += table[index]; }

hipPointerAttribute_t attributes(const void *pointer) {
  hipPointerAttribute_t found;
  must(hipPointerGetAttributes(&found, pointer));
  return found;
}

void kinds() {
  static int ordinary[2048];
  int *device = zeroed<int>(4), *pinned, *managed;
  must(hipHostMalloc(&pinned, 100));
  must(hipMallocManaged(&managed, 100));
  expect(attributes(ordinary).type == hipMemoryTypeUnregistered);
  must(hipHostRegister(ordinary, sizeof ordinary, 0));
  gives(hipErrorHostMemoryAlreadyRegistered, hipHostRegister(ordinary + 8, 4, 0));
  expect(attributes(device + 3).type == hipMemoryTypeDevice && !attributes(device).hostPointer);
  expect(attributes(pinned).type == hipMemoryTypeHost && attributes(ordinary).type == hipMemoryTypeHost);
  expect(attributes(managed).isManaged);
  for (int *cell : {pinned + 1, managed + 2, ordinary + 2047}) {
    *cell = 4;
    append<<<1, 1>>>(cell, 2);
    must(hipDeviceSynchronize());
    expect(*cell == 42);
  }
  int read_mostly = 0;
  must(hipMemPrefetchAsync(managed, 100, hipCpuDeviceId));
  must(hipMemAdvise(managed, 100, hipMemAdviseSetReadMostly, 0));
  must(hipMemRangeGetAttribute(&read_mostly, 4, hipMemRangeAttributeReadMostly, managed, 100));
  expect(read_mostly);
  must(hipHostUnregister(ordinary));
  gives(hipErrorHostMemoryNotRegistered, hipHostUnregister(ordinary));
  gives(hipErrorInvalidValue, hipFree(device + 1));
  must(hipFree(device)), must(hipHostFree(pinned)), must(hipFree(managed)), must(hipFree(nullptr));
  gives(hipErrorInvalidValue, hipFree(device));
  gives(hipErrorOutOfMemory, hipMalloc(&device, size_t(1) << 60));
  expect(!device);
}

void variables() {
  expect(tally == 7);
  tally = 100;
  int nine = 9;
  must(hipMemcpyToSymbol(table, &nine, sizeof nine, 2 * sizeof(int)));
  add_to_tally<<<1, 1>>>(2);
  add_to_tally<<<1, 1>>>(3);
  must(hipDeviceSynchronize());
  expect(tally == 113);
  size_t size;
  must(hipGetSymbolSize(&size, table));
  expect(size == sizeof table);
  gives(hipErrorInvalidValue, hipMemcpyToSymbol(table, &nine, sizeof nine, 13));
  gives(hipErrorInvalidSymbol, hipMemcpyToSymbol(&nine, &nine, sizeof nine));
}

void linear() {
  constexpr size_t count = 1 << 20;
  int *host = (int *)malloc(count * 4), *first = zeroed<int>(count), *second = zeroed<int>(count);
  for (size_t at = 0; at < count; ++at) host[at] = at;
  // Ordinary memory is the caller's again when an asynchronous copy returns, whatever its size.
  Gate gate;
  must(hipMemcpyAsync(first, host, count * 4, hipMemcpyHostToDevice));
  pass<<<1, 1>>>(gate.flag);
  host[0] = -1;
  must(hipMemcpyAsync(first + 1, host, 4, hipMemcpyHostToDevice));
  memset(host, 0, count * 4);
  gate.open();
  must(hipMemcpy(second, first, count * 4, hipMemcpyDefault));
  must(hipMemsetD16(second + 2, 0x0102, 3));
  must(hipMemcpy(host, second, count * 4, hipMemcpyDeviceToHost));
  expect(host[0] == 0 && host[1] == -1 && host[2] == 0x01020102 && host[3] == 0x0102 && host[count - 1] == count - 1);
  gives(hipErrorInvalidValue, hipMemcpy(first + 1, host, count * 4, hipMemcpyHostToDevice));
  gives(hipErrorInvalidValue, hipMemset(host, 0, 4));
  gives(hipErrorInvalidMemcpyDirection, hipMemcpy(first, host, 4, hipMemcpyKind(9)));
  gives(hipErrorInvalidValue, hipMemcpy(first, (void *)16, 4, hipMemcpyHostToDevice));
}

void boxes() {
  char cube[3][4][5], flat[2][3] = {};
  for (int at = 0; at < 60; ++at) (&cube[0][0][0])[at] = at;
  hipMemcpy3DParms copy = {};
  copy.extent = make_hipExtent(5, 4, 3);
  must(hipMalloc3D(&copy.dstPtr, copy.extent));
  copy.srcPtr = make_hipPitchedPtr(cube, 5, 5, 4);
  copy.kind = hipMemcpyDefault;
  must(hipMemcpy3D(&copy));
  char *device = (char *)copy.dstPtr.ptr;
  size_t pitch = copy.dstPtr.pitch;
  must(hipMemset2D(device + 5 * pitch + 2, pitch, 99, 1, 2));
  must(hipMemcpy2D(flat, 3, device + 5 * pitch + 1, pitch, 3, 2, hipMemcpyDeviceToHost));
  expect(!memcmp(flat, "\x1a\x63\x1c\x1f\x63\x21", 6));
  gives(hipErrorInvalidPitchValue, hipMemcpy2D(flat, 2, device, pitch, 3, 2, hipMemcpyDeviceToHost));

  HIP_MEMCPY3D back = {};
  back.srcMemoryType = hipMemoryTypeDevice, back.srcDevice = device, back.srcPitch = pitch, back.srcHeight = 4;
  back.srcXInBytes = 2, back.srcY = 3, back.srcZ = 1;
  back.dstMemoryType = hipMemoryTypeHost, back.dstHost = flat, back.dstPitch = 3, back.dstHeight = 1;
  back.WidthInBytes = 3, back.Height = 1, back.Depth = 2;
  must(hipDrvMemcpy3D(&back));
  expect(!memcmp(flat, "\x25\x26\x27\x39\x3a\x3b", 6));
}

void pools() {
  hipStream_t stream;
  hipMemPool_t pool;
  must(hipStreamCreate(&stream));
  must(hipDeviceGetDefaultMemPool(&pool, 0));
  int *cell, value;
  Gate gate;
  must(hipMallocAsync(&cell, 1000, stream));
  pass<<<1, 1, 0, stream>>>(gate.flag);
  store<<<1, 1, 0, stream>>>(cell, 3);
  int *kept;
  must(hipMallocAsync(&kept, 24, stream));
  must(hipMemcpyAsync(kept, cell, 4, hipMemcpyDeviceToDevice, stream));
  must(hipFreeAsync(cell, stream));
  gate.open();
  must(hipMemcpyWithStream(&value, kept, 4, hipMemcpyDeviceToHost, stream));
  uint64_t used, peak;
  must(hipMemPoolGetAttribute(pool, hipMemPoolAttrUsedMemCurrent, &used));
  must(hipMemPoolGetAttribute(pool, hipMemPoolAttrUsedMemHigh, &peak));
  expect(value == 3 && used == 24 && peak == 1024);
  gives(hipErrorInvalidValue, hipMemPoolDestroy(pool));
}

int main() {
  std::setvbuf(stdout, nullptr, _IOLBF, 0);
  RUN(kinds), RUN(variables), RUN(linear), RUN(boxes), RUN(pools);
}
