/* A CUDA driver for the tests. FAKE_CUDA="function:code" makes that function fail. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static int setting(const char *name, int otherwise) {
    const char *chosen = getenv("FAKE_CUDA");
    size_t length = strlen(name);
    return chosen && !strncmp(chosen, name, length) && chosen[length] == ':' ? atoi(chosen + length + 1) : otherwise;
}
#define DONE return setting(__func__, 0)
#define INVALID_VALUE 1

/* Handles above 4 GB, so that a caller that cuts them to 32 bits is caught. */
static void *const CONTEXT = (void *)0x100000001, *const MODULE = (void *)0x100000002, *const KERNEL = (void *)0x100000003;
static int pushed;

int cuInit(unsigned flags) { if (setting("crash", 0)) abort(); DONE; }
int cuDriverGetVersion(int *version) { *version = setting("version", 12040); DONE; }
int cuDeviceGetCount(int *count) { *count = setting("count", 1); DONE; }
int cuDeviceGet(int *device, int index) { *device = index; DONE; }
int cuDeviceGetName(char *name, int size, int device) { snprintf(name, size, "Fake 3090"); DONE; }
int cuDeviceGetAttribute(int *value, int which, int device) { *value = which == 75 ? 8 : which == 76 ? 6 : 0; DONE; }
int cuDevicePrimaryCtxRetain(void **context, int device) { *context = CONTEXT; DONE; }
int cuCtxPushCurrent_v2(void *context) { pushed = context == CONTEXT; DONE; }
int cuModuleLoadData(void **module, const char *ptx) {
    *module = MODULE;
    if (!pushed || !strstr(ptx, ".entry canary")) return INVALID_VALUE;
    DONE;
}
int cuModuleGetFunction(void **kernel, void *module, const char *name) {
    *kernel = KERNEL;
    if (module != MODULE || strcmp(name, "canary")) return INVALID_VALUE;
    DONE;
}
int cuMemAlloc_v2(uint64_t *memory, size_t size) { *memory = (uint64_t)calloc(1, size); DONE; }
int cuLaunchKernel(void *kernel, unsigned gx, unsigned gy, unsigned gz, unsigned bx, unsigned by, unsigned bz,
                   unsigned shared, void *stream, void **parameters, void **extra) {
    if (kernel != KERNEL || gx * gy * gz * by * bz != 1) return INVALID_VALUE;
    uint32_t *out = *(uint32_t **)parameters[0];
    for (unsigned i = 0; i < bx; i++) out[i] = 3 * i + 1 + setting("wrong", 0);
    DONE;
}
int cuCtxSynchronize(void) { DONE; }
int cuMemcpyDtoH_v2(void *host, uint64_t memory, size_t size) { memcpy(host, (void *)memory, size); DONE; }
