// Reads and writes images of each shape, from kernels and from the host.
#include "host.h"

static const char *SOURCE =
    "constant sampler_t EDGE = CLK_ADDRESS_CLAMP_TO_EDGE | CLK_FILTER_NEAREST;\n"
    "constant sampler_t BORDER = CLK_ADDRESS_CLAMP | CLK_FILTER_NEAREST;\n"
    "kernel void look(global float4 *out, image2d_t plane, sampler_t blend, image3d_t volume, image1d_array_t lines,\n"
    "                 image1d_buffer_t view, write_only image2d_t colours) {\n"
    "  out[0] = read_imagef(plane, EDGE, (int2)(9, 1));\n"
    "  out[1] = read_imagef(plane, BORDER, (int2)(9, 1));\n"
    "  out[2] = read_imagef(plane, blend, (float2)(1.5f, 0.25f));\n"
    "  out[3] = convert_float4(read_imagei(volume, (int4)(1, 0, 1, 0)));\n"
    "  out[4] = convert_float4(read_imageui(lines, EDGE, (int2)(1, 2)));\n"
    "  out[5] = read_imagef(view, 3);\n"
    "  out[6] = (float4)(get_image_width(plane), get_image_depth(volume), get_image_array_size(lines),\n"
    "                    get_image_channel_data_type(colours) == CLK_UNORM_INT8 && get_image_channel_order(colours) == CLK_BGRA);\n"
    "  write_imagef(colours, (int2)(1, 0), (float4)(1, 0.2f, 0, 2));\n"
    "}\n";

static cl_mem image(cl_channel_order order, cl_channel_type type, cl_image_desc description, void *contents) {
  cl_image_format format = {order, type};
  cl_mem made = clCreateImage(context, contents ? CL_MEM_COPY_HOST_PTR : 0, &format, &description, contents, &status);
  MUST(status);
  return made;
}

int main(void) {
  start();
  float values[] = {1, 2, -1, 3, 4, -1}, results[7][4];
  cl_mem out = buffer(0, sizeof results, NULL), numbers = buffer(0, sizeof values, values);
  cl_mem plane = image(CL_R, CL_FLOAT, (cl_image_desc){CL_MEM_OBJECT_IMAGE2D, 2, 2, .image_row_pitch = 12}, values);
  cl_mem volume = image(CL_RGBA, CL_SIGNED_INT16, (cl_image_desc){CL_MEM_OBJECT_IMAGE3D, 3, 2, 2}, NULL);
  cl_mem lines = image(CL_RG, CL_UNSIGNED_INT8, (cl_image_desc){CL_MEM_OBJECT_IMAGE1D_ARRAY, 2, .image_array_size = 3}, "abcdefghijkl");
  cl_mem view = image(CL_R, CL_FLOAT, (cl_image_desc){CL_MEM_OBJECT_IMAGE1D_BUFFER, 6, .buffer = numbers}, NULL);
  cl_mem colours = image(CL_BGRA, CL_UNORM_INT8, (cl_image_desc){CL_MEM_OBJECT_IMAGE2D, 2, 1}, NULL);
  cl_sampler blend = clCreateSampler(context, CL_TRUE, CL_ADDRESS_REPEAT, CL_FILTER_LINEAR, &status);
  MUST(clEnqueueFillImage(queue, volume, (int[]){-1, 2, 3, 99999}, SIZES(0, 0, 0), SIZES(3, 2, 2), 0, NULL, NULL));
  MUST(clEnqueueFillImage(queue, colours, (float[]){1, 0, 0, 0}, SIZES(0, 0, 0), SIZES(1, 1, 1), 0, NULL, NULL));

  cl_kernel kernel = clCreateKernel(build(SOURCE, ""), "look", &status);
  EXPECT(clSetKernelArg(kernel, 1, 8, &volume), CL_INVALID_ARG_VALUE);
  void *arguments[] = {out, plane, blend, volume, lines, view, colours};
  for (int i = 0; i < 7; i++) SET(kernel, i, arguments[i]);
  MUST(clEnqueueTask(queue, kernel, 0, NULL, NULL));
  MUST(clEnqueueReadBuffer(queue, out, CL_TRUE, 0, sizeof results, results, 0, NULL, NULL));
  for (int i = 0; i < 7; i++) printf("%g %g %g %g\n", results[i][0], results[i][1], results[i][2], results[i][3]);

  size_t pitch;
  unsigned *texels = clEnqueueMapImage(queue, colours, CL_TRUE, CL_MAP_READ, SIZES(0, 0, 0), SIZES(2, 1, 1), &pitch, NULL, 0, NULL, NULL, &status);
  printf("%08x %08x\n", texels[0], texels[1]);
  MUST(clEnqueueCopyImage(queue, plane, plane, SIZES(0, 0, 0), SIZES(1, 0, 0), SIZES(1, 2, 1), 0, NULL, NULL));
  MUST(clEnqueueCopyImageToBuffer(queue, plane, numbers, SIZES(0, 1, 0), SIZES(2, 1, 1), 4, 0, NULL, NULL));
  MUST(clEnqueueReadImage(queue, view, CL_TRUE, SIZES(0, 0, 0), SIZES(4, 1, 1), 0, 0, values, 0, NULL, NULL));
  printf("%g %g %g %g\n", values[0], values[1], values[2], values[3]);
}
