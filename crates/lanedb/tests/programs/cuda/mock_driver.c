// A libcuda.so.1 with no GPU. Its debugger gives VERSION_ERROR at the first call, and START_ERROR at the second.
// With neither defined it has no debugger, like the toolkit's stub.
#include <unistd.h>

unsigned cudbgAttachHandlerAvailable;

int cuInit(unsigned flags) {
  cudbgAttachHandlerAvailable = 1;
  return 0;
}

#ifdef VERSION_ERROR
// The program's side.
unsigned cudbgApiClientPid, cudbgApiClientRevision, cudbgSessionId, cudbgDebuggerCapabilities, cudbgIpcFlag;
unsigned cudbgResumeForAttachDetach, cudbgDebuggerInitialized;

void cudbgApiInit(unsigned reason) { cudbgResumeForAttachDetach = reason == 2 && write(1, "attached\n", 9) > 0; }
void cudbgApiDetach(void) { cudbgResumeForAttachDetach = write(1, "detached\n", 9) > 0; }

// The debugger's side.
enum { NO_EVENT = 0x16, ATTACH_COMPLETE = 10, DETACH_COMPLETE = 11 };
static void (*notify)(void *);
static unsigned pending;

static unsigned announce(unsigned event) {
  pending = event;
  notify(0);
  return 0;
}

static unsigned next_event(unsigned queue, unsigned *event) {
  *event = pending;
  pending = 0;
  return *event ? 0 : NO_EVENT;
}

static unsigned initialize(void) { return START_ERROR; }
static unsigned succeed(void) { return 0; }
static unsigned set_callback(void (*callback)(void *)) { return notify = callback, 0; }
static unsigned attach(void) { return announce(ATTACH_COMPLETE); }
static unsigned clean_up(void) { return announce(DETACH_COMPLETE); }
static void *const table[] = {initialize, [1 ... 145] = succeed, [73] = set_callback, [82] = attach, [94] = next_event, [105] = clean_up};

unsigned cudbgGetAPI(unsigned major, unsigned minor, unsigned revision, const void **api) {
  *api = table;
  return VERSION_ERROR;
}
#endif
