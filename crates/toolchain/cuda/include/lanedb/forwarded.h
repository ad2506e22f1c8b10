/* The runtime's functions that HIP has with the same arguments. The includer defines __CUDA_AS, which gets CUDA's name,
   HIP's name, the parameters and the arguments. */

/* Devices */
__CUDA_AS(cudaGetDeviceCount, hipGetDeviceCount, (int *count), (count))
__CUDA_AS(cudaGetDevice, hipGetDevice, (int *device), (device))
__CUDA_AS(cudaSetDevice, hipSetDevice, (int device), (device))
__CUDA_AS(cudaSetDeviceFlags, hipSetDeviceFlags, (unsigned flags), (flags))
__CUDA_AS(cudaGetDeviceFlags, hipGetDeviceFlags, (unsigned *flags), (flags))
__CUDA_AS(cudaDeviceSynchronize, hipDeviceSynchronize, (void), ())
__CUDA_AS(cudaThreadSynchronize, hipDeviceSynchronize, (void), ())
__CUDA_AS(cudaDeviceReset, hipDeviceReset, (void), ())
__CUDA_AS(cudaThreadExit, hipDeviceReset, (void), ())
__CUDA_AS(cudaDeviceSetCacheConfig, hipDeviceSetCacheConfig, (enum cudaFuncCache choice), (choice))
__CUDA_AS(cudaDeviceGetCacheConfig, hipDeviceGetCacheConfig, (enum cudaFuncCache *choice), (choice))
__CUDA_AS(cudaDeviceSetSharedMemConfig, hipDeviceSetSharedMemConfig, (enum cudaSharedMemConfig choice), (choice))
__CUDA_AS(cudaDeviceGetSharedMemConfig, hipDeviceGetSharedMemConfig, (enum cudaSharedMemConfig *choice), (choice))
__CUDA_AS(cudaDeviceGetPCIBusId, hipDeviceGetPCIBusId, (char *id, int length, int device), (id, length, device))
__CUDA_AS(cudaDeviceGetByPCIBusId, hipDeviceGetByPCIBusId, (int *device, const char *id), (device, id))
__CUDA_AS(cudaDeviceCanAccessPeer, hipDeviceCanAccessPeer, (int *can, int device, int peer), (can, device, peer))
__CUDA_AS(cudaDeviceEnablePeerAccess, hipDeviceEnablePeerAccess, (int peer, unsigned flags), (peer, flags))
__CUDA_AS(cudaDeviceDisablePeerAccess, hipDeviceDisablePeerAccess, (int peer), (peer))
__CUDA_AS(cudaSetValidDevices, hipSetValidDevices, (int *devices, int count), (devices, count))
__CUDA_AS(cudaGetLastError, hipGetLastError, (void), ())
__CUDA_AS(cudaPeekAtLastError, hipPeekAtLastError, (void), ())

/* Streams and events */
__CUDA_AS(cudaStreamCreate, hipStreamCreate, (cudaStream_t *stream), (stream))
__CUDA_AS(cudaStreamCreateWithFlags, hipStreamCreateWithFlags, (cudaStream_t *stream, unsigned flags), (stream, flags))
__CUDA_AS(cudaStreamCreateWithPriority, hipStreamCreateWithPriority, (cudaStream_t *stream, unsigned flags,
          int priority), (stream, flags, priority))
__CUDA_AS(cudaStreamDestroy, hipStreamDestroy, (cudaStream_t stream), (stream))
__CUDA_AS(cudaStreamGetFlags, hipStreamGetFlags, (cudaStream_t stream, unsigned *flags), (stream, flags))
__CUDA_AS(cudaStreamGetPriority, hipStreamGetPriority, (cudaStream_t stream, int *priority), (stream, priority))
__CUDA_AS(cudaStreamGetId, hipStreamGetId, (cudaStream_t stream, unsigned long long *id), (stream, id))
__CUDA_AS(cudaStreamQuery, hipStreamQuery, (cudaStream_t stream), (stream))
__CUDA_AS(cudaStreamSynchronize, hipStreamSynchronize, (cudaStream_t stream), (stream))
__CUDA_AS(cudaStreamWaitEvent, hipStreamWaitEvent, (cudaStream_t stream, cudaEvent_t event,
          unsigned flags __CUDA_DEFAULT(0)), (stream, event, flags))
__CUDA_AS(cudaStreamAddCallback, hipStreamAddCallback, (cudaStream_t stream, cudaStreamCallback_t callback, void *data,
          unsigned flags), (stream, callback, data, flags))
__CUDA_AS(cudaStreamAttachMemAsync, hipStreamAttachMemAsync, (cudaStream_t stream, void *pointer,
          size_t size __CUDA_DEFAULT(0), unsigned flags __CUDA_DEFAULT(cudaMemAttachSingle)),
          (stream, pointer, size, flags))
__CUDA_AS(cudaLaunchHostFunc, hipLaunchHostFunc, (cudaStream_t stream, cudaHostFn_t function, void *data),
          (stream, function, data))
__CUDA_AS(cudaEventCreate, hipEventCreate, (cudaEvent_t *event), (event))
__CUDA_AS(cudaEventCreateWithFlags, hipEventCreateWithFlags, (cudaEvent_t *event, unsigned flags), (event, flags))
__CUDA_AS(cudaEventDestroy, hipEventDestroy, (cudaEvent_t event), (event))
__CUDA_AS(cudaEventRecord, hipEventRecord, (cudaEvent_t event, cudaStream_t stream __CUDA_DEFAULT(0)), (event, stream))
__CUDA_AS(cudaEventRecordWithFlags, hipEventRecordWithFlags, (cudaEvent_t event, cudaStream_t stream __CUDA_DEFAULT(0),
          unsigned flags __CUDA_DEFAULT(0)), (event, stream, flags))
__CUDA_AS(cudaEventQuery, hipEventQuery, (cudaEvent_t event), (event))
__CUDA_AS(cudaEventSynchronize, hipEventSynchronize, (cudaEvent_t event), (event))
__CUDA_AS(cudaEventElapsedTime, hipEventElapsedTime, (float *milliseconds, cudaEvent_t start, cudaEvent_t end),
          (milliseconds, start, end))

/* Memory */
__CUDA_AS(cudaMalloc, hipMalloc, (void **pointer, size_t size), (pointer, size))
__CUDA_AS(cudaMallocHost, hipMallocHost, (void **pointer, size_t size), (pointer, size))
__CUDA_AS(cudaHostAlloc, hipHostMalloc, (void **pointer, size_t size, unsigned flags), (pointer, size, flags))
__CUDA_AS(cudaHostRegister, hipHostRegister, (void *pointer, size_t size, unsigned flags), (pointer, size, flags))
__CUDA_AS(cudaHostUnregister, hipHostUnregister, (void *pointer), (pointer))
__CUDA_AS(cudaHostGetDevicePointer, hipHostGetDevicePointer, (void **device, void *host, unsigned flags),
          (device, host, flags))
__CUDA_AS(cudaHostGetFlags, hipHostGetFlags, (unsigned *flags, void *host), (flags, host))
__CUDA_AS(cudaMemGetInfo, hipMemGetInfo, (size_t *available, size_t *total), (available, total))
__CUDA_AS(cudaMemPrefetchAsync, hipMemPrefetchAsync, (const void *pointer, size_t size, int device,
          cudaStream_t stream __CUDA_DEFAULT(0)), (pointer, size, device, stream))
__CUDA_AS(cudaMemAdvise, hipMemAdvise, (const void *pointer, size_t size, enum cudaMemoryAdvise advice, int device),
          (pointer, size, advice, device))
__CUDA_AS(cudaMemRangeGetAttribute, hipMemRangeGetAttribute, (void *value, size_t capacity,
          enum cudaMemRangeAttribute attribute, const void *pointer, size_t size), (value, capacity, attribute, pointer,
          size))
__CUDA_AS(cudaGetSymbolAddress, hipGetSymbolAddress, (void **pointer, const void *symbol), (pointer, symbol))
__CUDA_AS(cudaGetSymbolSize, hipGetSymbolSize, (size_t *size, const void *symbol), (size, symbol))
__CUDA_AS(cudaMallocAsync, hipMallocAsync, (void **pointer, size_t size, cudaStream_t stream), (pointer, size, stream))
__CUDA_AS(cudaMallocFromPoolAsync, hipMallocFromPoolAsync, (void **pointer, size_t size, cudaMemPool_t pool,
          cudaStream_t stream), (pointer, size, pool, stream))
__CUDA_AS(cudaFreeAsync, hipFreeAsync, (void *pointer, cudaStream_t stream), (pointer, stream))
__CUDA_AS(cudaDeviceGetDefaultMemPool, hipDeviceGetDefaultMemPool, (cudaMemPool_t *pool, int device), (pool, device))
__CUDA_AS(cudaDeviceGetMemPool, hipDeviceGetMemPool, (cudaMemPool_t *pool, int device), (pool, device))
__CUDA_AS(cudaDeviceSetMemPool, hipDeviceSetMemPool, (int device, cudaMemPool_t pool), (device, pool))
__CUDA_AS(cudaMemPoolCreate, hipMemPoolCreate, (cudaMemPool_t *pool, const struct cudaMemPoolProps *properties),
          (pool, properties))
__CUDA_AS(cudaMemPoolDestroy, hipMemPoolDestroy, (cudaMemPool_t pool), (pool))
__CUDA_AS(cudaMemPoolTrimTo, hipMemPoolTrimTo, (cudaMemPool_t pool, size_t size), (pool, size))
__CUDA_AS(cudaMemPoolSetAttribute, hipMemPoolSetAttribute, (cudaMemPool_t pool, enum cudaMemPoolAttr attribute,
          void *value), (pool, attribute, value))
__CUDA_AS(cudaMemPoolGetAttribute, hipMemPoolGetAttribute, (cudaMemPool_t pool, enum cudaMemPoolAttr attribute,
          void *value), (pool, attribute, value))
__CUDA_AS(cudaMemPoolSetAccess, hipMemPoolSetAccess,
          (cudaMemPool_t pool, const struct cudaMemAccessDesc *access, size_t count), (pool, access, count))
__CUDA_AS(cudaMemPoolGetAccess, hipMemPoolGetAccess, (enum cudaMemAccessFlags *flags, cudaMemPool_t pool,
          struct cudaMemLocation *location), (flags, pool, location))
__CUDA_AS(cudaIpcGetMemHandle, hipIpcGetMemHandle, (cudaIpcMemHandle_t *handle, void *pointer), (handle, pointer))
__CUDA_AS(cudaIpcOpenMemHandle, hipIpcOpenMemHandle, (void **pointer, cudaIpcMemHandle_t handle, unsigned flags),
          (pointer, handle, flags))
__CUDA_AS(cudaIpcCloseMemHandle, hipIpcCloseMemHandle, (void *pointer), (pointer))
__CUDA_AS(cudaIpcGetEventHandle, hipIpcGetEventHandle, (cudaIpcEventHandle_t *handle, cudaEvent_t event),
          (handle, event))
__CUDA_AS(cudaIpcOpenEventHandle, hipIpcOpenEventHandle, (cudaEvent_t *event, cudaIpcEventHandle_t handle),
          (event, handle))

/* Copies and fills */
__CUDA_AS(cudaMemcpyPeer, hipMemcpyPeer, (void *to, int toDevice, const void *from, int fromDevice, size_t size),
          (to, toDevice, from, fromDevice, size))
__CUDA_AS(cudaMemcpyPeerAsync, hipMemcpyPeerAsync, (void *to, int toDevice, const void *from, int fromDevice,
          size_t size, cudaStream_t stream __CUDA_DEFAULT(0)), (to, toDevice, from, fromDevice, size, stream))
__CUDA_AS(cudaMemcpyToSymbol, hipMemcpyToSymbol, (const void *symbol, const void *from, size_t size,
          size_t offset __CUDA_DEFAULT(0), enum cudaMemcpyKind kind __CUDA_DEFAULT(cudaMemcpyHostToDevice)),
          (symbol, from, size, offset, kind))
__CUDA_AS(cudaMemcpyFromSymbol, hipMemcpyFromSymbol, (void *to, const void *symbol, size_t size,
          size_t offset __CUDA_DEFAULT(0), enum cudaMemcpyKind kind __CUDA_DEFAULT(cudaMemcpyDeviceToHost)),
          (to, symbol, size, offset, kind))
__CUDA_AS(cudaMemcpyToSymbolAsync, hipMemcpyToSymbolAsync, (const void *symbol, const void *from, size_t size,
          size_t offset, enum cudaMemcpyKind kind, cudaStream_t stream __CUDA_DEFAULT(0)),
          (symbol, from, size, offset, kind, stream))
__CUDA_AS(cudaMemcpyFromSymbolAsync, hipMemcpyFromSymbolAsync, (void *to, const void *symbol, size_t size,
          size_t offset, enum cudaMemcpyKind kind, cudaStream_t stream __CUDA_DEFAULT(0)),
          (to, symbol, size, offset, kind, stream))
__CUDA_AS(cudaMemset, hipMemset, (void *to, int value, size_t size), (to, value, size))
__CUDA_AS(cudaMemsetAsync, hipMemsetAsync, (void *to, int value, size_t size, cudaStream_t stream __CUDA_DEFAULT(0)),
          (to, value, size, stream))
__CUDA_AS(cudaMemset3D, hipMemset3D, (struct cudaPitchedPtr to, int value, struct cudaExtent extent),
          (to, value, extent))
__CUDA_AS(cudaMemset3DAsync, hipMemset3DAsync, (struct cudaPitchedPtr to, int value, struct cudaExtent extent,
          cudaStream_t stream __CUDA_DEFAULT(0)), (to, value, extent, stream))

/* Kernels */
__CUDA_AS(cudaFuncSetCacheConfig, hipFuncSetCacheConfig, (const void *kernel, enum cudaFuncCache choice),
          (kernel, choice))
__CUDA_AS(cudaFuncSetSharedMemConfig, hipFuncSetSharedMemConfig, (const void *kernel, enum cudaSharedMemConfig choice),
          (kernel, choice))
__CUDA_AS(cudaOccupancyMaxActiveBlocksPerMultiprocessor, hipOccupancyMaxActiveBlocksPerMultiprocessor, (int *blocks,
          const void *kernel, int blockSize, size_t shared), (blocks, kernel, blockSize, shared))
__CUDA_AS(cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags, hipOccupancyMaxActiveBlocksPerMultiprocessorWithFlags,
          (int *blocks, const void *kernel, int blockSize, size_t shared, unsigned flags), (blocks, kernel, blockSize,
          shared, flags))

/* Graphs */
__CUDA_AS(cudaStreamBeginCapture, hipStreamBeginCapture, (cudaStream_t stream, enum cudaStreamCaptureMode mode),
          (stream, mode))
__CUDA_AS(cudaStreamEndCapture, hipStreamEndCapture, (cudaStream_t stream, cudaGraph_t *graph), (stream, graph))
__CUDA_AS(cudaStreamIsCapturing, hipStreamIsCapturing, (cudaStream_t stream, enum cudaStreamCaptureStatus *status),
          (stream, status))
__CUDA_AS(cudaStreamGetCaptureInfo, hipStreamGetCaptureInfo_v2, (cudaStream_t stream,
          enum cudaStreamCaptureStatus *status, unsigned long long *id __CUDA_DEFAULT(0),
          cudaGraph_t *graph __CUDA_DEFAULT(0), const cudaGraphNode_t **last __CUDA_DEFAULT(0),
          size_t *count __CUDA_DEFAULT(0)), (stream, status, id, graph, last, count))
__CUDA_AS(cudaStreamUpdateCaptureDependencies, hipStreamUpdateCaptureDependencies, (cudaStream_t stream,
          cudaGraphNode_t *last, size_t count, unsigned flags __CUDA_DEFAULT(0)), (stream, last, count, flags))
__CUDA_AS(cudaThreadExchangeStreamCaptureMode, hipThreadExchangeStreamCaptureMode, (enum cudaStreamCaptureMode *mode),
          (mode))
__CUDA_AS(cudaGraphCreate, hipGraphCreate, (cudaGraph_t *graph, unsigned flags), (graph, flags))
__CUDA_AS(cudaGraphClone, hipGraphClone, (cudaGraph_t *clone, cudaGraph_t graph), (clone, graph))
__CUDA_AS(cudaGraphDestroy, hipGraphDestroy, (cudaGraph_t graph), (graph))
__CUDA_AS(cudaGraphInstantiate, hipGraphInstantiateWithFlags, (cudaGraphExec_t *exec, cudaGraph_t graph,
          unsigned long long flags __CUDA_DEFAULT(0)), (exec, graph, flags))
__CUDA_AS(cudaGraphInstantiateWithFlags, hipGraphInstantiateWithFlags, (cudaGraphExec_t *exec, cudaGraph_t graph,
          unsigned long long flags), (exec, graph, flags))
__CUDA_AS(cudaGraphUpload, hipGraphUpload, (cudaGraphExec_t exec, cudaStream_t stream), (exec, stream))
__CUDA_AS(cudaGraphLaunch, hipGraphLaunch, (cudaGraphExec_t exec, cudaStream_t stream), (exec, stream))
__CUDA_AS(cudaGraphExecDestroy, hipGraphExecDestroy, (cudaGraphExec_t exec), (exec))
__CUDA_AS(cudaGraphGetNodes, hipGraphGetNodes, (cudaGraph_t graph, cudaGraphNode_t *nodes, size_t *count),
          (graph, nodes, count))
__CUDA_AS(cudaGraphGetRootNodes, hipGraphGetRootNodes, (cudaGraph_t graph, cudaGraphNode_t *nodes, size_t *count),
          (graph, nodes, count))
__CUDA_AS(cudaGraphNodeGetType, hipGraphNodeGetType, (cudaGraphNode_t node, enum cudaGraphNodeType *type), (node, type))
__CUDA_AS(cudaGraphDestroyNode, hipGraphDestroyNode, (cudaGraphNode_t node), (node))
__CUDA_AS(cudaGraphAddDependencies, hipGraphAddDependencies, (cudaGraph_t graph, const cudaGraphNode_t *from,
          const cudaGraphNode_t *to, size_t count), (graph, from, to, count))
__CUDA_AS(cudaGraphAddEmptyNode, hipGraphAddEmptyNode, (cudaGraphNode_t *node, cudaGraph_t graph,
          const cudaGraphNode_t *after, size_t count), (node, graph, after, count))
__CUDA_AS(cudaGraphAddHostNode, hipGraphAddHostNode, (cudaGraphNode_t *node, cudaGraph_t graph,
          const cudaGraphNode_t *after, size_t count, const struct cudaHostNodeParams *call),
          (node, graph, after, count, call))
__CUDA_AS(cudaGraphAddChildGraphNode, hipGraphAddChildGraphNode, (cudaGraphNode_t *node, cudaGraph_t graph,
          const cudaGraphNode_t *after, size_t count, cudaGraph_t child), (node, graph, after, count, child))
__CUDA_AS(cudaGraphAddEventRecordNode, hipGraphAddEventRecordNode, (cudaGraphNode_t *node, cudaGraph_t graph,
          const cudaGraphNode_t *after, size_t count, cudaEvent_t event), (node, graph, after, count, event))
__CUDA_AS(cudaGraphAddEventWaitNode, hipGraphAddEventWaitNode, (cudaGraphNode_t *node, cudaGraph_t graph,
          const cudaGraphNode_t *after, size_t count, cudaEvent_t event), (node, graph, after, count, event))
__CUDA_AS(cudaGraphAddMemcpyNode1D, hipGraphAddMemcpyNode1D, (cudaGraphNode_t *node, cudaGraph_t graph,
          const cudaGraphNode_t *after, size_t count, void *to, const void *from, size_t size,
          enum cudaMemcpyKind kind), (node, graph, after, count, to, from, size, kind))
__CUDA_AS(cudaGraphAddMemAllocNode, hipGraphAddMemAllocNode, (cudaGraphNode_t *node, cudaGraph_t graph,
          const cudaGraphNode_t *after, size_t count, struct cudaMemAllocNodeParams *request),
          (node, graph, after, count, request))
__CUDA_AS(cudaGraphAddMemFreeNode, hipGraphAddMemFreeNode, (cudaGraphNode_t *node, cudaGraph_t graph,
          const cudaGraphNode_t *after, size_t count, void *pointer), (node, graph, after, count, pointer))
__CUDA_AS(cudaDeviceGraphMemTrim, hipDeviceGraphMemTrim, (int device), (device))
__CUDA_AS(cudaGraphDebugDotPrint, hipGraphDebugDotPrint, (cudaGraph_t graph, const char *path, unsigned flags),
          (graph, path, flags))
__CUDA_AS(cudaDeviceGetGraphMemAttribute, hipDeviceGetGraphMemAttribute, (int device,
          enum cudaGraphMemAttributeType attribute, void *value), (device, attribute, value))
__CUDA_AS(cudaDeviceSetGraphMemAttribute, hipDeviceSetGraphMemAttribute, (int device,
          enum cudaGraphMemAttributeType attribute, void *value), (device, attribute, value))
__CUDA_AS(cudaGraphGetEdges, hipGraphGetEdges, (cudaGraph_t graph, cudaGraphNode_t *from, cudaGraphNode_t *to,
          size_t *count), (graph, from, to, count))
__CUDA_AS(cudaGraphRemoveDependencies, hipGraphRemoveDependencies, (cudaGraph_t graph, const cudaGraphNode_t *from,
          const cudaGraphNode_t *to, size_t count), (graph, from, to, count))
__CUDA_AS(cudaGraphNodeGetDependencies, hipGraphNodeGetDependencies, (cudaGraphNode_t node, cudaGraphNode_t *nodes,
          size_t *count), (node, nodes, count))
__CUDA_AS(cudaGraphNodeGetDependentNodes, hipGraphNodeGetDependentNodes, (cudaGraphNode_t node, cudaGraphNode_t *nodes,
          size_t *count), (node, nodes, count))
__CUDA_AS(cudaGraphNodeFindInClone, hipGraphNodeFindInClone, (cudaGraphNode_t *found, cudaGraphNode_t node,
          cudaGraph_t clone), (found, node, clone))
__CUDA_AS(cudaGraphNodeGetEnabled, hipGraphNodeGetEnabled, (cudaGraphExec_t exec, cudaGraphNode_t node,
          unsigned *enabled), (exec, node, enabled))
__CUDA_AS(cudaGraphNodeSetEnabled, hipGraphNodeSetEnabled, (cudaGraphExec_t exec, cudaGraphNode_t node,
          unsigned enabled), (exec, node, enabled))
__CUDA_AS(cudaGraphExecGetFlags, hipGraphExecGetFlags, (cudaGraphExec_t exec, unsigned long long *flags), (exec, flags))
__CUDA_AS(cudaGraphChildGraphNodeGetGraph, hipGraphChildGraphNodeGetGraph, (cudaGraphNode_t node, cudaGraph_t *child),
          (node, child))
__CUDA_AS(cudaGraphExecChildGraphNodeSetParams, hipGraphExecChildGraphNodeSetParams, (cudaGraphExec_t exec,
          cudaGraphNode_t node, cudaGraph_t child), (exec, node, child))
__CUDA_AS(cudaGraphHostNodeGetParams, hipGraphHostNodeGetParams, (cudaGraphNode_t node,
          struct cudaHostNodeParams *call), (node, call))
__CUDA_AS(cudaGraphHostNodeSetParams, hipGraphHostNodeSetParams, (cudaGraphNode_t node,
          const struct cudaHostNodeParams *call), (node, call))
__CUDA_AS(cudaGraphExecHostNodeSetParams, hipGraphExecHostNodeSetParams, (cudaGraphExec_t exec, cudaGraphNode_t node,
          const struct cudaHostNodeParams *call), (exec, node, call))
__CUDA_AS(cudaGraphMemcpyNodeSetParams1D, hipGraphMemcpyNodeSetParams1D, (cudaGraphNode_t node, void *to,
          const void *from, size_t size, enum cudaMemcpyKind kind), (node, to, from, size, kind))
__CUDA_AS(cudaGraphExecMemcpyNodeSetParams1D, hipGraphExecMemcpyNodeSetParams1D, (cudaGraphExec_t exec,
          cudaGraphNode_t node, void *to, const void *from, size_t size, enum cudaMemcpyKind kind), (exec, node, to,
          from, size, kind))
__CUDA_AS(cudaGraphEventRecordNodeGetEvent, hipGraphEventRecordNodeGetEvent, (cudaGraphNode_t node, cudaEvent_t *event),
          (node, event))
__CUDA_AS(cudaGraphEventRecordNodeSetEvent, hipGraphEventRecordNodeSetEvent, (cudaGraphNode_t node, cudaEvent_t event),
          (node, event))
__CUDA_AS(cudaGraphEventWaitNodeGetEvent, hipGraphEventWaitNodeGetEvent, (cudaGraphNode_t node, cudaEvent_t *event),
          (node, event))
__CUDA_AS(cudaGraphEventWaitNodeSetEvent, hipGraphEventWaitNodeSetEvent, (cudaGraphNode_t node, cudaEvent_t event),
          (node, event))
__CUDA_AS(cudaUserObjectCreate, hipUserObjectCreate, (cudaUserObject_t *object, void *data, cudaHostFn_t destroy,
          unsigned count, unsigned flags), (object, data, destroy, count, flags))
__CUDA_AS(cudaUserObjectRetain, hipUserObjectRetain, (cudaUserObject_t object, unsigned count __CUDA_DEFAULT(1)),
          (object, count))
__CUDA_AS(cudaUserObjectRelease, hipUserObjectRelease, (cudaUserObject_t object, unsigned count __CUDA_DEFAULT(1)),
          (object, count))
__CUDA_AS(cudaGraphRetainUserObject, hipGraphRetainUserObject, (cudaGraph_t graph, cudaUserObject_t object,
          unsigned count __CUDA_DEFAULT(1), unsigned flags __CUDA_DEFAULT(0)), (graph, object, count, flags))
__CUDA_AS(cudaGraphReleaseUserObject, hipGraphReleaseUserObject, (cudaGraph_t graph, cudaUserObject_t object,
          unsigned count __CUDA_DEFAULT(1)), (graph, object, count))
