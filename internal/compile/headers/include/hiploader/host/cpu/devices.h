// The one device, and what it says of itself.
#pragma once

// Each attribute, with the field of hipDeviceProp_t that holds it.
#define HIPLOADER_ATTRIBUTES(X) \
  X(MaxThreadsPerBlock, maxThreadsPerBlock) \
  X(MaxBlockDimX, maxThreadsDim[0]) \
  X(MaxBlockDimY, maxThreadsDim[1]) \
  X(MaxBlockDimZ, maxThreadsDim[2]) \
  X(MaxGridDimX, maxGridSize[0]) \
  X(MaxGridDimY, maxGridSize[1]) \
  X(MaxGridDimZ, maxGridSize[2]) \
  X(MaxSharedMemoryPerBlock, sharedMemPerBlock) \
  X(SharedMemPerBlockOptin, sharedMemPerBlockOptin) \
  X(MaxSharedMemoryPerMultiprocessor, sharedMemPerMultiprocessor) \
  X(SharedMemPerMultiprocessor, maxSharedMemoryPerMultiProcessor) \
  X(ReservedSharedMemPerBlock, reservedSharedMemPerBlock) \
  X(TotalGlobalMem, totalGlobalMem) \
  X(TotalConstantMemory, totalConstMem) \
  X(WarpSize, warpSize) \
  X(MaxPitch, memPitch) \
  X(MaxRegistersPerBlock, regsPerBlock) \
  X(MaxRegistersPerMultiprocessor, regsPerMultiprocessor) \
  X(ClockRate, clockRate) \
  X(ClockInstructionRate, clockInstructionRate) \
  X(MemoryClockRate, memoryClockRate) \
  X(MemoryBusWidth, memoryBusWidth) \
  X(L2CacheSize, l2CacheSize) \
  X(PersistingL2CacheMaxSize, persistingL2CacheMaxSize) \
  X(MultiprocessorCount, multiProcessorCount) \
  X(MaxThreadsPerMultiProcessor, maxThreadsPerMultiProcessor) \
  X(MaxBlocksPerMultiProcessor, maxBlocksPerMultiProcessor) \
  X(ComputeCapabilityMajor, major) \
  X(ComputeCapabilityMinor, minor) \
  X(ComputeMode, computeMode) \
  X(TextureAlignment, textureAlignment) \
  X(TexturePitchAlignment, texturePitchAlignment) \
  X(SurfaceAlignment, surfaceAlignment) \
  X(DeviceOverlap, deviceOverlap) \
  X(AsyncEngineCount, asyncEngineCount) \
  X(ConcurrentKernels, concurrentKernels) \
  X(KernelExecTimeout, kernelExecTimeoutEnabled) \
  X(Integrated, integrated) \
  X(CanMapHostMemory, canMapHostMemory) \
  X(UnifiedAddressing, unifiedAddressing) \
  X(ManagedMemory, managedMemory) \
  X(ConcurrentManagedAccess, concurrentManagedAccess) \
  X(DirectManagedMemAccessFromHost, directManagedMemAccessFromHost) \
  X(PageableMemoryAccess, pageableMemoryAccess) \
  X(PageableMemoryAccessUsesHostPageTables, pageableMemoryAccessUsesHostPageTables) \
  X(HostNativeAtomicSupported, hostNativeAtomicSupported) \
  X(HostRegisterSupported, hostRegisterSupported) \
  X(CanUseHostPointerForRegisteredMem, canUseHostPointerForRegisteredMem) \
  X(MemoryPoolsSupported, memoryPoolsSupported) \
  X(CooperativeLaunch, cooperativeLaunch) \
  X(CooperativeMultiDeviceLaunch, cooperativeMultiDeviceLaunch) \
  X(StreamPrioritiesSupported, streamPrioritiesSupported) \
  X(ComputePreemptionSupported, computePreemptionSupported) \
  X(GlobalL1CacheSupported, globalL1CacheSupported) \
  X(LocalL1CacheSupported, localL1CacheSupported) \
  X(SingleToDoublePrecisionPerfRatio, singleToDoublePrecisionPerfRatio) \
  X(EccEnabled, ECCEnabled) \
  X(TccDriver, tccDriver) \
  X(IsMultiGpuBoard, isMultiGpuBoard) \
  X(MultiGpuBoardGroupID, multiGpuBoardGroupID) \
  X(IsLargeBar, isLargeBar) \
  X(AsicRevision, asicRevision) \
  X(MaxTexture1DWidth, maxTexture1D) \
  X(MaxTexture2DWidth, maxTexture2D[0]) \
  X(MaxTexture2DHeight, maxTexture2D[1]) \
  X(MaxTexture3DWidth, maxTexture3D[0]) \
  X(MaxTexture3DHeight, maxTexture3D[1]) \
  X(MaxTexture3DDepth, maxTexture3D[2]) \
  X(MaxTexture1DLayeredWidth, maxTexture1DLayered[0]) \
  X(MaxTexture1DLayeredLayers, maxTexture1DLayered[1]) \
  X(MaxTexture2DLayeredWidth, maxTexture2DLayered[0]) \
  X(MaxTexture2DLayeredHeight, maxTexture2DLayered[1]) \
  X(MaxTexture2DLayeredLayers, maxTexture2DLayered[2]) \
  X(PciBusId, pciBusID) \
  X(PciDeviceId, pciDeviceID) \
  X(PciDomainID, pciDomainID) \
  X(WallClockRate, clockInstructionRate) \
  X(PhysicalMultiProcessorCount, multiProcessorCount) \
  X(ImageSupport, maxTexture1D) \
  X(FineGrainSupport, hostNativeAtomicSupported)

typedef enum hipDeviceAttribute_t {
#define HIPLOADER_ROW(attribute, field) hipDeviceAttribute##attribute,
  HIPLOADER_ATTRIBUTES(HIPLOADER_ROW)
#undef HIPLOADER_ROW
  // The device lacks these, so they are zero.
  hipDeviceAttributeAccessPolicyMaxWindowSize, hipDeviceAttributeLuid, hipDeviceAttributeLuidDeviceNodeMask,
  hipDeviceAttributeMaxSurface1D, hipDeviceAttributeMaxSurface1DLayered, hipDeviceAttributeMaxSurface2D,
  hipDeviceAttributeMaxSurface2DLayered, hipDeviceAttributeMaxSurface3D, hipDeviceAttributeMaxSurfaceCubemap,
  hipDeviceAttributeMaxSurfaceCubemapLayered, hipDeviceAttributeMaxTexture1DLayered, hipDeviceAttributeMaxTexture1DLinear,
  hipDeviceAttributeMaxTexture1DMipmap, hipDeviceAttributeMaxTexture2DGather, hipDeviceAttributeMaxTexture2DLayered,
  hipDeviceAttributeMaxTexture2DLinear, hipDeviceAttributeMaxTexture2DMipmap, hipDeviceAttributeMaxTexture3DAlt,
  hipDeviceAttributeMaxTextureCubemap, hipDeviceAttributeMaxTextureCubemapLayered, hipDeviceAttributeVirtualMemoryManagementSupported,
  hipDeviceAttributeMemoryPoolSupportedHandleTypes, hipDeviceAttributeCanUseStreamWaitValue,
  hipDeviceAttributeCooperativeMultiDeviceUnmatchedFunc, hipDeviceAttributeCooperativeMultiDeviceUnmatchedGridDim,
  hipDeviceAttributeCooperativeMultiDeviceUnmatchedBlockDim, hipDeviceAttributeCooperativeMultiDeviceUnmatchedSharedMem,
  // These are not integers, and cannot be asked for.
  hipDeviceAttributeMaxThreadsDim, hipDeviceAttributeHdpMemFlushCntl, hipDeviceAttributeHdpRegFlushCntl,
} hipDeviceAttribute_t;

typedef struct hipUUID_t {
  char bytes[16];
} hipUUID;

typedef struct hipDeviceProp_t {
  char name[256], gcnArchName[256];
  hipUUID uuid;
  hipDeviceArch_t arch;
  size_t totalGlobalMem, totalConstMem, memPitch, textureAlignment, texturePitchAlignment, surfaceAlignment;
  size_t sharedMemPerBlock, sharedMemPerBlockOptin, sharedMemPerMultiprocessor, maxSharedMemoryPerMultiProcessor,
      reservedSharedMemPerBlock;
  int major, minor, computeMode, warpSize, multiProcessorCount;
  int maxThreadsPerBlock, maxThreadsDim[3], maxGridSize[3], maxThreadsPerMultiProcessor, maxBlocksPerMultiProcessor;
  int regsPerBlock, regsPerMultiprocessor, clockRate, clockInstructionRate, singleToDoublePrecisionPerfRatio;
  int memoryClockRate, memoryBusWidth, l2CacheSize, persistingL2CacheMaxSize, globalL1CacheSupported, localL1CacheSupported;
  int deviceOverlap, asyncEngineCount, concurrentKernels, kernelExecTimeoutEnabled, streamPrioritiesSupported,
      computePreemptionSupported, cooperativeLaunch, cooperativeMultiDeviceLaunch;
  int integrated, canMapHostMemory, unifiedAddressing, managedMemory, concurrentManagedAccess, directManagedMemAccessFromHost,
      pageableMemoryAccess, pageableMemoryAccessUsesHostPageTables, hostNativeAtomicSupported, hostRegisterSupported,
      canUseHostPointerForRegisteredMem, memoryPoolsSupported;
  int ECCEnabled, tccDriver, isMultiGpuBoard, multiGpuBoardGroupID, isLargeBar, asicRevision, pciBusID, pciDeviceID, pciDomainID;
  int gcnArch;  // zero, as on NVIDIA
  // All zero: there are no textures or surfaces.
  int maxTexture1D, maxTexture1DLinear, maxTexture2D[2], maxTexture2DLinear[3], maxTexture3D[3], maxTexture1DLayered[2],
      maxTexture2DLayered[3], maxSurface1D, maxSurface2D[2], maxSurface3D[3];
  int maxTexture1DMipmap, maxTexture2DMipmap[2], maxTexture2DGather[2], maxTexture3DAlt[3], maxTextureCubemap, maxTextureCubemapLayered[2],
      maxSurface1DLayered[2], maxSurface2DLayered[3], maxSurfaceCubemap, maxSurfaceCubemapLayered[2];
  // All zero too.
  char luid[8];
  unsigned luidDeviceNodeMask, gpuDirectRDMAFlushWritesOptions, memoryPoolSupportedHandleTypes, *hdpMemFlushCntl, *hdpRegFlushCntl;
  int accessPolicyMaxWindowSize, sparseHipArraySupported, deferredMappingHipArraySupported, hostRegisterReadOnlySupported,
      timelineSemaphoreInteropSupported, gpuDirectRDMASupported, gpuDirectRDMAWritesOrdering, ipcEventSupported, clusterLaunch,
      unifiedFunctionPointers, cooperativeMultiDeviceUnmatchedFunc, cooperativeMultiDeviceUnmatchedGridDim,
      cooperativeMultiDeviceUnmatchedBlockDim, cooperativeMultiDeviceUnmatchedSharedMem;
} hipDeviceProp_t;

typedef enum hipComputeMode {
  hipComputeModeDefault,
  hipComputeModeExclusive,
  hipComputeModeProhibited,
  hipComputeModeExclusiveProcess,
} hipComputeMode;

typedef enum hipFlushGPUDirectRDMAWritesOptions {
  hipFlushGPUDirectRDMAWritesOptionHost = 1, hipFlushGPUDirectRDMAWritesOptionMemOps,
} hipFlushGPUDirectRDMAWritesOptions;

typedef enum hipGPUDirectRDMAWritesOrdering {
  hipGPUDirectRDMAWritesOrderingNone, hipGPUDirectRDMAWritesOrderingOwner = 100, hipGPUDirectRDMAWritesOrderingAllDevices = 200,
} hipGPUDirectRDMAWritesOrdering;

HIPLOADER_FORWARD(hipGetDeviceCount, (int* count), (count))
HIPLOADER_FORWARD(hipGetDevice, (int* device), (device))
HIPLOADER_FORWARD(hipSetDevice, (int device), (device))
HIPLOADER_FORWARD(hipDeviceSynchronize, (void), ())
HIPLOADER_FORWARD(hipDeviceReset, (void), ())
// Each of name and arch has room for 256 bytes.
HIPLOADER_FORWARD(hiploaderDeviceNames, (char* name, char* arch, int device), (name, arch, device))
HIPLOADER_FORWARD(hiploaderAttribute, (int64_t* value, const char* name, int device), (value, name, device))

// Each attribute's name, and where its field lies.
static const struct hiploaderField {
  const char* attribute;
  unsigned short offset, bytes;
} hiploaderFields[] = {
#define HIPLOADER_ROW(attribute, field) {#attribute, offsetof(hipDeviceProp_t, field), sizeof(((hipDeviceProp_t*)0)->field)},
    HIPLOADER_ATTRIBUTES(HIPLOADER_ROW)
#undef HIPLOADER_ROW
};
#define HIPLOADER_FIELD_COUNT (sizeof hiploaderFields / sizeof *hiploaderFields)

static inline hipError_t hipGetDeviceProperties(hipDeviceProp_t* properties, int device) {
  if (!properties) return hiploaderFail(hipErrorInvalidValue);
  memset(properties, 0, sizeof *properties);
  properties->arch = hiploaderArch(0);
  hipError_t error = hiploaderDeviceNames(properties->name, properties->gcnArchName, device);
  for (size_t i = 0; i < HIPLOADER_FIELD_COUNT && !error; i++) {
    int64_t value = 0;
    error = hiploaderAttribute(&value, hiploaderFields[i].attribute, device);
    memcpy((char*)properties + hiploaderFields[i].offset, &value, hiploaderFields[i].bytes);  // the low bytes come first
  }
  return error;
}

static inline hipError_t hipDeviceGetAttribute(int* value, hipDeviceAttribute_t attribute, int device) {
  if (!value || (size_t)attribute >= hipDeviceAttributeMaxThreadsDim) return hiploaderFail(hipErrorInvalidValue);
  int64_t wide = 0;
  hipError_t error = (size_t)attribute < HIPLOADER_FIELD_COUNT ? hiploaderAttribute(&wide, hiploaderFields[attribute].attribute, device)
                                                               : hipSetDevice(device);
  if (!error) *value = wide > INT32_MAX ? INT32_MAX : (int)wide;
  return error;
}

static inline hipError_t hipChooseDevice(int* device, const hipDeviceProp_t* wanted) {
  return wanted ? hipGetDevice(device) : hiploaderFail(hipErrorInvalidValue);
}

static inline hipError_t hiploaderAnswer(int* out, int value) {
  if (!out) return hiploaderFail(hipErrorInvalidValue);
  *out = value;
  return hipSuccess;
}

static inline hipError_t hipRuntimeGetVersion(int* version) { return hiploaderAnswer(version, HIP_VERSION); }
static inline hipError_t hipDriverGetVersion(int* version) { return hiploaderAnswer(version, HIP_VERSION); }

// A device is not its own peer.
static inline hipError_t hipDeviceCanAccessPeer(int* can, int device, int peer) {
  return device || peer ? hiploaderFail(hipErrorInvalidDevice) : hiploaderAnswer(can, 0);
}
static inline hipError_t hipDeviceEnablePeerAccess(int peer, unsigned flags) {
  (void)peer;
  return hiploaderFail(flags ? hipErrorInvalidValue : hipErrorInvalidDevice);
}
static inline hipError_t hipDeviceDisablePeerAccess(int peer) {
  return hiploaderFail(peer ? hipErrorInvalidDevice : hipErrorPeerAccessNotEnabled);
}

typedef enum hipDeviceP2PAttr {
  hipDevP2PAttrPerformanceRank,
  hipDevP2PAttrAccessSupported,
  hipDevP2PAttrNativeAtomicSupported,
  hipDevP2PAttrHipArrayAccessSupported,
} hipDeviceP2PAttr;

static inline hipError_t hipDeviceGetP2PAttribute(int* value, hipDeviceP2PAttr attribute, int device, int peer) {
  (void)attribute, (void)device, (void)peer;
  return hiploaderFail(value ? hipErrorInvalidDevice : hipErrorInvalidValue);
}

static inline hipError_t hipDeviceGetPCIBusId(char* id, int bytes, int device) {
  if (!id || bytes <= 0 || device) return hiploaderFail(device ? hipErrorInvalidDevice : hipErrorInvalidValue);
  snprintf(id, (size_t)bytes, "%s", "0000:00:00.0");
  return hipSuccess;
}

static inline hipError_t hipDeviceGetByPCIBusId(int* device, const char* id) {
  return id && !strcmp(id, "0000:00:00.0") ? hiploaderAnswer(device, 0) : hiploaderFail(hipErrorInvalidValue);
}

static inline hipError_t hipSetValidDevices(int* devices, int count) {
  hipError_t error = count < 0 || (count && !devices) ? hiploaderFail(hipErrorInvalidValue) : hipSuccess;
  for (int i = 0; i < count && !error; i++) error = hipSetDevice(devices[i]);
  return error;
}

enum {
  hipDeviceScheduleAuto = 0,
  hipDeviceScheduleSpin = 1,
  hipDeviceScheduleYield = 2,
  hipDeviceScheduleBlockingSync = 4,
  hipDeviceScheduleMask = 7,
  hipDeviceMapHost = 8,
  hipDeviceLmemResizeToMax = 16,
};

typedef enum hipLimit_t { hipLimitStackSize, hipLimitPrintfFifoSize, hipLimitMallocHeapSize, hipLimitRange } hipLimit_t;

typedef enum hipFuncCache_t {
  hipFuncCachePreferNone,
  hipFuncCachePreferShared,
  hipFuncCachePreferL1,
  hipFuncCachePreferEqual,
} hipFuncCache_t;

HIPLOADER_FORWARD(hipSetDeviceFlags, (unsigned flags), (flags))
HIPLOADER_FORWARD(hipGetDeviceFlags, (unsigned* flags), (flags))
HIPLOADER_FORWARD(hipDeviceSetLimit, (hipLimit_t limit, size_t value), (limit, value))
HIPLOADER_FORWARD(hipDeviceGetLimit, (size_t* value, hipLimit_t limit), (value, limit))
HIPLOADER_FORWARD(hipDeviceSetCacheConfig, (hipFuncCache_t preference), (preference))
HIPLOADER_FORWARD(hipDeviceGetCacheConfig, (hipFuncCache_t* preference), (preference))

typedef enum hipSharedMemConfig {
  hipSharedMemBankSizeDefault,
  hipSharedMemBankSizeFourByte,
  hipSharedMemBankSizeEightByte,
} hipSharedMemConfig;

HIPLOADER_FORWARD(hipDeviceSetSharedMemConfig, (hipSharedMemConfig banks), (banks))
HIPLOADER_FORWARD(hipDeviceGetSharedMemConfig, (hipSharedMemConfig* banks), (banks))
