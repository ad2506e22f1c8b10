"""Launches an OpenCL kernel, and reads its result too early."""

from ctypes import CDLL, byref, c_char_p, c_int, c_size_t, c_void_p

SOURCE = b"""kernel void fill(global int *cells) {
  cells[get_global_id(0)] = 7;
}"""
cl = CDLL("libOpenCL.so.1")


def create(name, *arguments):
    function = getattr(cl, "clCreate" + name)
    function.restype = c_void_p
    return c_void_p(function(*arguments, None))


platform, device, cells = c_void_p(), c_void_p(), (c_int * 8192)()
cl.clGetPlatformIDs(1, byref(platform), None)
cl.clGetDeviceIDs(platform, c_size_t(1), 1, byref(device), None)
context = create("Context", None, 1, byref(device), None, None)
queue = create("CommandQueue", context, device, c_size_t(0))
program = create("ProgramWithSource", context, 1, byref(c_char_p(SOURCE)), None)
cl.clBuildProgram(program, 0, None, None, None, None)
kernel, size = create("Kernel", program, b"fill"), c_size_t(4 * len(cells))
buffer = create("Buffer", context, c_size_t(0), size, None)
cl.clSetKernelArg(kernel, 0, c_size_t(8), byref(buffer))
cl.clEnqueueNDRangeKernel(queue, kernel, 1, None, byref(c_size_t(len(cells))), None, 0, None, None)  # @launch
cl.clEnqueueReadBuffer(queue, buffer, 0, c_size_t(0), size, cells, 0, None, None)  # @read
first = cells[4096]  # @early
cl.clFinish(queue)
