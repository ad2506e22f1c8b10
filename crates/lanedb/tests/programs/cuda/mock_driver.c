// A libcuda.so.1 whose debugger refuses: with VERSION_ERROR at the first call, and otherwise with START_ERROR.
unsigned cudbgApiClientPid, cudbgApiClientRevision, cudbgSessionId, cudbgDebuggerCapabilities, cudbgIpcFlag;

static unsigned initialize(void) { return START_ERROR; }
static unsigned finalize(void) { return 0; }
static unsigned (*const table[])(void) = {initialize, finalize};

unsigned cudbgGetAPI(unsigned major, unsigned minor, unsigned revision, const void **api) {
  *api = table;
  return VERSION_ERROR;
}
