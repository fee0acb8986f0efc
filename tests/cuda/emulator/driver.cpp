// Stands in for libcuda.so.1. The variables EMULATOR_* say what kind of GPU and driver it is.
#include <stdlib.h>
#include <string.h>

static double setting(const char* name, double usual) { return getenv(name) ? atof(getenv(name)) : usual; }

extern "C" {
int cuInit(unsigned) { return 0; }
int cuDriverGetVersion(int* version) { return *version = setting("EMULATOR_DRIVER", 13000), 0; }
int cuDeviceGet(int* device, int) { return *device = 0; }
int cuDeviceGetName(char* name, int, int) { return strcpy(name, "emulator"), 0; }
int cuDeviceGetAttribute(int* value, int which, int) { return *value = which == 75 ? setting("EMULATOR_MAJOR", 8) : 0, 0; }
int cuDeviceTotalMem_v2(size_t* bytes, int) { return *bytes = setting("EMULATOR_MEMORY", 4e9), 0; }
int cuDevicePrimaryCtxRetain(void**, int) { return setting("EMULATOR_CONTEXT_ERROR", 0); }
int cuDevicePrimaryCtxRelease_v2(int) { return 0; }
int cuCtxPushCurrent_v2(void*) { return 0; }
int cuCtxPopCurrent_v2(void**) { return 0; }
int cuMemGetInfo_v2(size_t* free, size_t* total) { return *free = setting("EMULATOR_FREE", 4e9), cuDeviceTotalMem_v2(total, 0); }
}
