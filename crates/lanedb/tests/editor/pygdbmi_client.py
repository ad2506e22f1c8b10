"""pygdbmi: stops in a kernel, and prints one lane's variable."""

import os
from typing import Any

from pygdbmi.gdbcontroller import GdbController

debugger = GdbController([os.environ["LANEDB"], "-nx", "--interpreter=mi3", os.environ["PROGRAM"]])


def ask(command: str, message: str = "done") -> Any:
    """Sends a command, and gives the fields of the first record with this message."""
    debugger.write(command, read_response=False)
    while True:
        for record in debugger.get_gdb_response(raise_error_on_timeout=False):
            assert record["message"] != "error", record
            if record["message"] == message:
                return record["payload"]


ask(f'-break-insert -c "blockIdx.x == 3 && threadIdx.x == 70" reduce.hip:{os.environ["LINE"]}')
stop = ask("-exec-run", "stopped")
variables = {row["name"]: row.get("value") for row in ask("-stack-list-variables --simple-values")["variables"]}
print(f"lane {stop['lane-id']} of {stop['frame']['func']}: index = {variables['index']}")
debugger.exit()
