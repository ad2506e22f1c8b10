/* The runtime's functions that HIP lacks, or has in another form. The includer defines __CUDA_OWN, which gets the name,
   the parameters and the arguments. */

__CUDA_OWN(cudaDriverGetVersion, (int *version), (version))
__CUDA_OWN(cudaRuntimeGetVersion, (int *version), (version))
__CUDA_OWN(cudaGetDeviceProperties, (struct cudaDeviceProp *properties, int device), (properties, device))
__CUDA_OWN(cudaDeviceGetAttribute, (int *value, enum cudaDeviceAttr attribute, int device), (value, attribute, device))
__CUDA_OWN(cudaDeviceGetP2PAttribute, (int *value, enum cudaDeviceP2PAttr attribute, int from, int to), (value,
           attribute, from, to))
__CUDA_OWN(cudaDeviceSetLimit, (enum cudaLimit limit, size_t value), (limit, value))
__CUDA_OWN(cudaDeviceGetLimit, (size_t *value, enum cudaLimit limit), (value, limit))
__CUDA_OWN(cudaDeviceGetStreamPriorityRange, (int *least, int *greatest),
           (least, greatest))
__CUDA_OWN(cudaChooseDevice, (int *device, const struct cudaDeviceProp *wanted), (device, wanted))
__CUDA_OWN(cudaInitDevice, (int device, unsigned deviceFlags, unsigned flags), (device, deviceFlags, flags))
__CUDA_OWN(cudaCtxResetPersistingL2Cache, (void), ())
__CUDA_OWN(cudaStreamSetAttribute, (cudaStream_t stream, cudaLaunchAttributeID attribute,
           const cudaLaunchAttributeValue *value), (stream, attribute, value))
__CUDA_OWN(cudaProfilerStart, (void), ())
__CUDA_OWN(cudaProfilerStop, (void), ())

__CUDA_OWN(cudaMallocManaged, (void **pointer, size_t size,
           unsigned flags __CUDA_DEFAULT(cudaMemAttachGlobal)), (pointer, size, flags))
__CUDA_OWN(cudaFree, (void *pointer), (pointer))
__CUDA_OWN(cudaFreeHost, (void *pointer), (pointer))
__CUDA_OWN(cudaMemset2D, (void *to, size_t pitch, int value, size_t width, size_t height),
           (to, pitch, value, width, height))
__CUDA_OWN(cudaMemset2DAsync, (void *to, size_t pitch, int value, size_t width, size_t height,
           cudaStream_t stream __CUDA_DEFAULT(0)), (to, pitch, value, width, height, stream))
__CUDA_OWN(cudaMallocPitch, (void **pointer, size_t *pitch, size_t width, size_t height), (pointer, pitch, width,
           height))
__CUDA_OWN(cudaMalloc3D, (struct cudaPitchedPtr *pitched, struct cudaExtent extent), (pitched, extent))
__CUDA_OWN(cudaPointerGetAttributes, (struct cudaPointerAttributes *attributes, const void *pointer), (attributes,
           pointer))
__CUDA_OWN(cudaMemcpy, (void *to, const void *from, size_t size, enum cudaMemcpyKind kind),
           (to, from, size, kind))
__CUDA_OWN(cudaMemcpyAsync, (void *to, const void *from, size_t size, enum cudaMemcpyKind kind,
           cudaStream_t stream __CUDA_DEFAULT(0)), (to, from, size, kind, stream))
__CUDA_OWN(cudaMemcpy2D, (void *to, size_t toPitch, const void *from, size_t fromPitch, size_t width, size_t height,
           enum cudaMemcpyKind kind), (to, toPitch, from, fromPitch, width, height, kind))
__CUDA_OWN(cudaMemcpy2DAsync, (void *to, size_t toPitch, const void *from, size_t fromPitch, size_t width,
           size_t height, enum cudaMemcpyKind kind, cudaStream_t stream __CUDA_DEFAULT(0)), (to, toPitch, from,
           fromPitch, width, height, kind, stream))
__CUDA_OWN(cudaMemcpy3D, (const struct cudaMemcpy3DParms *copy), (copy))
__CUDA_OWN(cudaMemcpy3DAsync, (const struct cudaMemcpy3DParms *copy, cudaStream_t stream __CUDA_DEFAULT(0)), (copy,
           stream))

__CUDA_OWN(cudaLaunchKernel, (const void *kernel, dim3 grid, dim3 block, void **arguments, size_t shared,
           cudaStream_t stream), (kernel, grid, block, arguments, shared, stream))
__CUDA_OWN(cudaLaunchCooperativeKernel, (const void *kernel, dim3 grid, dim3 block, void **arguments, size_t shared,
           cudaStream_t stream), (kernel, grid, block, arguments, shared, stream))
__CUDA_OWN(cudaLaunchKernelExC, (const cudaLaunchConfig_t *launch, const void *kernel, void **arguments), (launch,
           kernel, arguments))
__CUDA_OWN(cudaFuncSetAttribute, (const void *kernel, enum cudaFuncAttribute attribute, int value), (kernel, attribute,
           value))
__CUDA_OWN(cudaFuncGetAttributes, (struct cudaFuncAttributes *attributes, const void *kernel), (attributes, kernel))

__CUDA_OWN(cudaGraphAddKernelNode, (cudaGraphNode_t *node, cudaGraph_t graph, const cudaGraphNode_t *after,
           size_t count, const struct cudaKernelNodeParams *launch), (node, graph, after, count, launch))
__CUDA_OWN(cudaGraphKernelNodeGetParams, (cudaGraphNode_t node, struct cudaKernelNodeParams *launch), (node, launch))
__CUDA_OWN(cudaGraphKernelNodeSetParams, (cudaGraphNode_t node, const struct cudaKernelNodeParams *launch), (node,
           launch))
__CUDA_OWN(cudaGraphExecKernelNodeSetParams, (cudaGraphExec_t exec, cudaGraphNode_t node,
           const struct cudaKernelNodeParams *launch), (exec, node, launch))
__CUDA_OWN(cudaGraphExecUpdate, (cudaGraphExec_t exec, cudaGraph_t graph, cudaGraphExecUpdateResultInfo *outcome),
           (exec, graph, outcome))
__CUDA_OWN(cudaGraphAddMemcpyNode, (cudaGraphNode_t *node, cudaGraph_t graph, const cudaGraphNode_t *after,
           size_t count, const struct cudaMemcpy3DParms *copy), (node, graph, after, count, copy))
__CUDA_OWN(cudaGraphMemcpyNodeSetParams, (cudaGraphNode_t node, const struct cudaMemcpy3DParms *copy), (node, copy))
__CUDA_OWN(cudaGraphExecMemcpyNodeSetParams, (cudaGraphExec_t exec, cudaGraphNode_t node,
           const struct cudaMemcpy3DParms *copy), (exec, node, copy))
__CUDA_OWN(cudaGraphMemsetNodeSetParams, (cudaGraphNode_t node, const struct cudaMemsetParams *fill), (node, fill))
__CUDA_OWN(cudaGraphExecMemsetNodeSetParams, (cudaGraphExec_t exec, cudaGraphNode_t node,
           const struct cudaMemsetParams *fill), (exec, node, fill))
__CUDA_OWN(cudaGraphAddMemsetNode, (cudaGraphNode_t *node, cudaGraph_t graph, const cudaGraphNode_t *after,
           size_t count, const struct cudaMemsetParams *fill), (node, graph, after, count, fill))

__CUDA_OWN(cudaGetChannelDesc, (struct cudaChannelFormatDesc *format, cudaArray_const_t array), (format, array))
__CUDA_OWN(cudaMallocArray, (cudaArray_t *array, const struct cudaChannelFormatDesc *format, size_t width,
           size_t height __CUDA_DEFAULT(0), unsigned flags __CUDA_DEFAULT(0)), (array, format, width, height, flags))
__CUDA_OWN(cudaMalloc3DArray, (cudaArray_t *array, const struct cudaChannelFormatDesc *format, struct cudaExtent extent,
           unsigned flags __CUDA_DEFAULT(0)), (array, format, extent, flags))
__CUDA_OWN(cudaFreeArray, (cudaArray_t array), (array))
__CUDA_OWN(cudaMemcpyToArray, (cudaArray_t to, size_t x, size_t y, const void *from, size_t size,
           enum cudaMemcpyKind kind), (to, x, y, from, size, kind))
__CUDA_OWN(cudaMemcpyFromArray, (void *to, cudaArray_const_t from, size_t x, size_t y, size_t size,
           enum cudaMemcpyKind kind), (to, from, x, y, size, kind))
__CUDA_OWN(cudaMemcpy2DToArray, (cudaArray_t to, size_t x, size_t y, const void *from, size_t pitch, size_t width,
           size_t height, enum cudaMemcpyKind kind), (to, x, y, from, pitch, width, height, kind))
__CUDA_OWN(cudaMemcpy2DToArrayAsync, (cudaArray_t to, size_t x, size_t y, const void *from, size_t pitch, size_t width,
           size_t height, enum cudaMemcpyKind kind, cudaStream_t stream __CUDA_DEFAULT(0)), (to, x, y, from, pitch,
           width, height, kind, stream))
__CUDA_OWN(cudaMemcpy2DFromArray, (void *to, size_t pitch, cudaArray_const_t from, size_t x, size_t y, size_t width,
           size_t height, enum cudaMemcpyKind kind), (to, pitch, from, x, y, width, height, kind))
__CUDA_OWN(cudaMemcpy2DFromArrayAsync, (void *to, size_t pitch, cudaArray_const_t from, size_t x, size_t y,
           size_t width, size_t height, enum cudaMemcpyKind kind, cudaStream_t stream __CUDA_DEFAULT(0)), (to, pitch,
           from, x, y, width, height, kind, stream))
__CUDA_OWN(cudaMemcpy2DArrayToArray, (cudaArray_t to, size_t toX, size_t toY, cudaArray_const_t from, size_t fromX,
           size_t fromY, size_t width, size_t height,
           enum cudaMemcpyKind kind __CUDA_DEFAULT(cudaMemcpyDeviceToDevice)), (to, toX, toY, from, fromX, fromY, width,
           height, kind))
__CUDA_OWN(cudaCreateTextureObject, (cudaTextureObject_t *texture, const struct cudaResourceDesc *resource,
           const struct cudaTextureDesc *sampling, const struct cudaResourceViewDesc *view), (texture, resource,
           sampling, view))
__CUDA_OWN(cudaDestroyTextureObject, (cudaTextureObject_t texture), (texture))
__CUDA_OWN(cudaCreateSurfaceObject, (cudaSurfaceObject_t *surface, const struct cudaResourceDesc *resource), (surface,
           resource))
__CUDA_OWN(cudaDestroySurfaceObject, (cudaSurfaceObject_t surface), (surface))
