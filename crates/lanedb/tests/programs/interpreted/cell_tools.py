"""A pretty printer, a command, a function and a breakpoint, as users write them for GDB."""

import gdb
import gdb.printing


class CellPrinter:
    def __init__(self, value):
        self.value = value

    def to_string(self):
        return f"cell {self.value['row']}:{self.value['column']}"


class Columns(gdb.Command):
    """Shows each lane's column."""

    def invoke(self, argument, from_tty):
        print([int(lane.parse_and_eval(argument)["column"]) for lane in gdb.selected_thread().lanes()])


class Twice(gdb.Function):
    def invoke(self, value):
        return 2 * value


class InOddLanes(gdb.Breakpoint):
    def stop(self):
        return gdb.selected_lane().work_item[0] % 2 == 1


printers = gdb.printing.RegexpCollectionPrettyPrinter("cells")
printers.add_printer("Cell", "^Cell$", CellPrinter)
gdb.printing.register_pretty_printer(None, printers)
Columns("columns", gdb.COMMAND_DATA)
Twice("twice")
gdb.events.exited.connect(lambda event: print("status", event.exit_code))
