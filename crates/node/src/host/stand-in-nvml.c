/* A stand-in for NVIDIA's libnvidia-ml.so.1, for tests: an A100 cut into three slices, a T4, a GPU that is hidden,
 * one that is lost, and a whole A100.
 *
 * A process uses a device while the file $STAND_IN_USE/UUID has a line "PID PERCENT BYTES". */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { SUCCESS, INVALID_ARGUMENT = 2, NOT_SUPPORTED, NO_PERMISSION, NOT_FOUND = 6, INSUFFICIENT_SIZE, GPU_IS_LOST = 15 };
enum { GPUS = 5, DEVICES = 8, PLACES = 7, MOST_USERS = 16 };

typedef struct { const char *name, *uuid; int error; unsigned minor, mig, place, instance, compute; } device;
typedef struct { unsigned pid; unsigned long long bytes; unsigned instance, compute; } process;
typedef struct { unsigned pid; unsigned long long at; unsigned sm, memory, encoder, decoder; } sample;

static device devices[DEVICES] = {
    {"NVIDIA A100-SXM4-40GB", "GPU-cut", .minor = 1, .mig = 1},
    {"Tesla T4", "GPU-t4", .minor = 0},
    {"hidden", "", NO_PERMISSION},
    {"lost", "", GPU_IS_LOST},
    {"NVIDIA A100-SXM4-40GB", "GPU-a100", .minor = 2},
    {"NVIDIA A100-SXM4-40GB MIG 3g.20gb", "MIG-a", .place = 0, .instance = 1},
    {"NVIDIA A100-SXM4-40GB MIG 1c.3g.20gb", "MIG-b", .place = 2, .instance = 2},
    {"NVIDIA A100-SXM4-40GB MIG 1c.3g.20gb", "MIG-c", .place = 3, .instance = 2, .compute = 1},
};

static int is_slice(device *d) { return d >= devices + GPUS; }

int nvmlInit_v2(void) { return SUCCESS; }
int nvmlShutdown(void) { return SUCCESS; }
int nvmlDeviceGetCount_v2(unsigned *count) { *count = GPUS; return SUCCESS; }
int nvmlDeviceGetHandleByIndex_v2(unsigned i, device **d) { *d = &devices[i]; return devices[i].error; }
int nvmlDeviceGetName(device *d, char *text, unsigned size) { snprintf(text, size, "%s", d->name); return SUCCESS; }
int nvmlDeviceGetUUID(device *d, char *text, unsigned size) { snprintf(text, size, "%s", d->uuid); return SUCCESS; }
int nvmlDeviceGetMinorNumber(device *d, unsigned *n) { *n = d->minor; return is_slice(d) ? INVALID_ARGUMENT : SUCCESS; }
int nvmlDeviceGetMaxMigDeviceCount(device *d, unsigned *count) { *count = d->mig ? PLACES : 0; return SUCCESS; }
int nvmlDeviceGetGpuInstanceId(device *d, unsigned *id) { *id = d->instance; return is_slice(d) ? SUCCESS : NOT_SUPPORTED; }
int nvmlDeviceGetComputeInstanceId(device *d, unsigned *id) { *id = d->compute; return is_slice(d) ? SUCCESS : NOT_SUPPORTED; }

int nvmlDeviceGetMigMode(device *d, unsigned *current, unsigned *pending) {
    *current = *pending = d->mig;
    return strstr(d->name, "A100") ? SUCCESS : NOT_SUPPORTED;
}

int nvmlDeviceGetMigDeviceHandleByIndex(device *d, unsigned place, device **slice) {
    for (*slice = devices + GPUS; d->mig && *slice < devices + DEVICES; ++*slice)
        if ((*slice)->place == place) return SUCCESS;
    return NOT_FOUND;
}

int nvmlDeviceGetHandleByUUID(const char *uuid, device **d) {
    for (*d = devices; *d < devices + DEVICES; ++*d)
        if (!strcmp((*d)->uuid, uuid)) return SUCCESS;
    return NOT_FOUND;
}

static unsigned users(device *d, process *processes, sample *samples) {
    char path[4096];
    unsigned count = 0;
    snprintf(path, sizeof path, "%s/%s", getenv("STAND_IN_USE") ?: "", d->uuid);
    FILE *file = fopen(path, "r");
    if (!file) return 0;
    while (count < MOST_USERS && fscanf(file, "%u %u %llu", &samples->pid, &samples->sm, &processes->bytes) == 3)
        count++, processes++->pid = samples++->pid;
    fclose(file);
    return count;
}

static int hand_over(void *to, unsigned *room, void *from, unsigned count, size_t size) {
    int fits = count <= *room;
    if (fits && count) memcpy(to, from, count * size);
    *room = count;
    return fits ? SUCCESS : INSUFFICIENT_SIZE;
}

int nvmlDeviceGetComputeRunningProcesses_v3(device *d, unsigned *room, process *to) {
    process processes[MOST_USERS] = {0};
    sample samples[MOST_USERS] = {0};
    return hand_over(to, room, processes, users(d, processes, samples), sizeof *to);
}

int nvmlDeviceGetProcessUtilization(device *d, sample *to, unsigned *room, unsigned long long since) {
    process processes[MOST_USERS] = {0};
    sample samples[MOST_USERS] = {0};
    unsigned count = users(d, processes, samples);
    return is_slice(d) ? NOT_SUPPORTED : count ? hand_over(to, room, samples, count, sizeof *to) : NOT_FOUND;
}
