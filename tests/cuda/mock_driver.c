// A mock of NVIDIA's driver, for tests only. It finds cards, lends memory and counts calls. It runs
// no kernel, so whatever a kernel should have written is read as zeros, or from a recording.
//
// Macros describe the machine; see `Machine` in mock.rs.
#define _GNU_SOURCE
#include <fcntl.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

enum { OK = 0, INVALID_VALUE = 1, OUT_OF_MEMORY = 2, NO_DEVICE = 100, INVALID_PTX = 218 };
enum { LAUNCHES, WAITS, READS, READ_BYTES, UPLOADS, UPLOAD_BYTES, ALLOCATIONS, MODULES, CARDS_STARTED, COPY_NANOSECONDS, COUNTS };
// An allocation's size is kept in a page before it.
enum { PAGE = 4096 };

static _Atomic uint64_t *counts;
static _Atomic size_t held;

__attribute__((constructor)) static void map_counts(void) {
    int file = open(FOLDER "/counts", O_RDWR | O_CREAT, 0600);
    if (file < 0 || ftruncate(file, COUNTS * sizeof *counts)) abort();
    counts = mmap(0, COUNTS * sizeof *counts, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    close(file);
}

// Discovery

static int visible_cards(void) {
    const char *list = getenv("CUDA_VISIBLE_DEVICES");
    return !list ? CARDS : *list >= '0' && *list < '0' + CARDS;
}

int cuInit(unsigned flags) { return INIT_ERROR ? INIT_ERROR : visible_cards() ? OK : NO_DEVICE; }
int cuDriverGetVersion(int *version) { return *version = VERSION, OK; }
int cuDeviceGetCount(int *count) { return *count = visible_cards(), OK; }
int cuDeviceGet(int *card, int number) { return *card = number, number < visible_cards() ? OK : INVALID_VALUE; }
int cuDeviceGetName(char *name, int len, int card) { return snprintf(name, len, "mock of sm_%d", SM), OK; }
int cuDeviceGetPCIBusId(char *id, int len, int card) { return snprintf(id, len, "0000:%02x:00.0", card + 1), OK; }
int cuDeviceTotalMem_v2(size_t *bytes, int card) { return *bytes = (size_t)80 << 30, OK; }
int cuGetErrorName(int error, const char **text) { return *text = "CUDA_ERROR", OK; }
int cuGetErrorString(int error, const char **text) { return *text = "the mock was told to fail", OK; }

int cuDeviceGetAttribute(int *value, int attribute, int card) {
    switch (attribute) {
    case 1: case 2: case 3: return *value = 1024, OK; // threads in a block, and along x and y
    case 4: return *value = 64, OK;
    case 5: return *value = INT32_MAX, OK; // blocks along x, y and z
    case 6: case 7: return *value = 65535, OK;
    case 10: return *value = 32, OK; // a warp
    case 16: return *value = 132, OK; // multiprocessors
    case 17: return *value = 0, OK; // no watchdog
    case 38: return *value = 50 << 20, OK; // L2
    case 75: return *value = SM / 10, OK;
    case 76: return *value = SM % 10, OK;
    case 87: return *value = 2, OK; // the speed of f32 over that of f64
    case 97: return *value = 227 << 10, OK; // shared memory
    default: return INVALID_VALUE;
    }
}

int cuDevicePrimaryCtxRetain(void **context, int card) {
    if (BUSY_CARDS >> card & 1) return 46;
    counts[CARDS_STARTED] |= 1 << card;
    return *context = (char *)counts + card, OK;
}

// Streams and events: all work is done at once.

int cuCtxSetCurrent(void *context) { return OK; }
int cuCtxGetStreamPriorityRange(int *least, int *most) { return *least = 0, *most = -5, OK; }
int cuStreamCreate(void **stream, unsigned flags) { return *stream = counts, OK; }
int cuStreamCreateWithPriority(void **stream, unsigned flags, int priority) { return *stream = counts, OK; }
int cuStreamDestroy_v2(void *stream) { return OK; }
int cuStreamSynchronize(void *stream) { return counts[WAITS]++, OK; }
int cuStreamWaitEvent(void *stream, void *event, unsigned flags) { return OK; }
int cuEventCreate(void **event, unsigned flags) { return *event = counts, OK; }
int cuEventDestroy_v2(void *event) { return OK; }
int cuEventRecord(void *event, void *stream) { return OK; }
int cuEventSynchronize(void *event) { return counts[WAITS]++, OK; }
int cuEventElapsedTime(float *ms, void *start, void *end) { return *ms = 0, OK; }
#if VERSION >= 12080
int cuEventElapsedTime_v2(float *ms, void *start, void *end) { return *ms = 0, OK; }
#endif

// Memory

static void *map(size_t bytes) {
    size_t *start = mmap(0, PAGE + bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (start == MAP_FAILED) abort();
    *start = bytes;
    return (char *)start + PAGE;
}

static size_t unmap(void *memory) {
    size_t *start = (size_t *)((char *)memory - PAGE), bytes = *start;
    munmap(start, PAGE + bytes);
    return bytes;
}

int cuMemGetInfo_v2(size_t *room, size_t *total) { return *room = FREE_BYTES - held, cuDeviceTotalMem_v2(total, 0); }
int cuMemAllocHost_v2(void **memory, size_t bytes) { return *memory = map(bytes), OK; }
int cuMemFreeHost(void *memory) { return unmap(memory), OK; }
int cuMemFree_v2(void *memory) { return held -= unmap(memory), OK; }

int cuMemAlloc_v2(void **memory, size_t bytes) {
    if (bytes > FREE_BYTES - held) return OUT_OF_MEMORY;
    counts[ALLOCATIONS]++, held += bytes;
    return *memory = map(bytes), OK;
}

struct read { const void *bytes; size_t len; };
static struct read *recording;
static size_t recorded;

// From now on each read takes the first of these that has its length, and strikes it out.
void mock_replay(struct read *reads, size_t count) { recording = reads, recorded = count; }

static uint64_t nanoseconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000000ull + now.tv_nsec;
}

static int replay(void *to, struct read *read) {
    uint64_t start = nanoseconds();
    memcpy(to, read->bytes, read->len);
    read->len = 0;
    return counts[COPY_NANOSECONDS] += nanoseconds() - start, OK;
}

int cuMemcpyHtoDAsync_v2(void *to, const void *from, size_t bytes, void *stream) {
    counts[UPLOADS]++, counts[UPLOAD_BYTES] += bytes;
    // A card fetches the bytes by itself.
    if (!recording) memcpy(to, from, bytes);
    return OK;
}

int cuMemcpyDtoHAsync_v2(void *to, const void *from, size_t bytes, void *stream) {
    counts[READS]++, counts[READ_BYTES] += bytes;
    if (!recording) return memcpy(to, from, bytes), OK;
    for (struct read *read = recording; read < recording + recorded; read++)
        if (read->len == bytes) return replay(to, read);
    return INVALID_VALUE;
}

int cuMemcpyDtoDAsync_v2(void *to, const void *from, size_t bytes, void *stream) {
    return recording ? to : memcpy(to, from, bytes), OK;
}

// Kernels

int cuLinkCreate_v2(unsigned count, void *options, void *values, void **state) { return *state = counts, OK; }
int cuLinkComplete(void *state, const void **cubin, size_t *len) { return *cubin = "none", *len = 4, OK; }
int cuLinkDestroy(void *state) { return OK; }
int cuModuleLoadData(void **module, const void *image) { return *module = counts, OK; }
int cuModuleGetFunction(void **function, void *module, const char *name) { return *function = counts, OK; }
int cuFuncSetAttribute(void *function, int attribute, int value) { return OK; }

// Refuses a PTX version that the driver would, and passes the rest to ptxas.
int cuLinkAddData_v2(void *state, int type, const char *ptx, size_t len, const char *name, unsigned count, void *options, void *values) {
    int major, minor;
    const char *version = strstr(ptx, ".version");
    if (!version || sscanf(version, ".version %d.%d", &major, &minor) != 2) return INVALID_PTX;
    if (10 * major + minor > NEWEST_PTX) return 222;
#ifdef PTXAS
    char path[4096], command[8192];
    snprintf(path, sizeof path, FOLDER "/XXXXXX.ptx");
    FILE *file = fdopen(mkstemps(path, 4), "w");
    if (!file || fputs(ptx, file) < 0 || fclose(file)) abort();
    snprintf(command, sizeof command, "'" PTXAS "' --gpu-name sm_%d%s '%s' --output-file /dev/null", SM, SM == 90 ? "a" : "", path);
    if (system(command)) return INVALID_PTX;
#endif
    return counts[MODULES]++, OK;
}

int cuLaunchKernel(void *function, unsigned x, unsigned y, unsigned z, unsigned threads_x, unsigned threads_y, unsigned threads_z,
                   unsigned shared_bytes, void *stream, void **arguments, void **extra) {
    unsigned threads = threads_x * threads_y * threads_z;
    if (!x || !y || !z || y > 65535 || z > 65535 || !threads || threads > 1024 || shared_bytes > 227 << 10) return INVALID_VALUE;
    return counts[LAUNCHES]++, OK;
}
