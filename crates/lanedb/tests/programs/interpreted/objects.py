"""Python's own objects, calls and threads."""

import threading


class Point:
    def __init__(self, x, y):
        self.x, self.y = x, y


class Slotted:
    __slots__ = ("set", "unset")

    def __init__(self):
        self.set = 1


def add_up(n, *rest, key="k"):
    total = 0  # @first
    for i in range(n):  # @loop
        total += i  # @add
    return total, "done"


def outer(title):
    big, whole, wave, text, data = -(10**40), 2.0, 1 + 2j, "héllo 世界\n", b"a\xff"
    nested = [1, None, True, (1,), {"a": [1]}, {3}, set()]
    point, slotted, circle = Point(1, Point(2, 3)), Slotted(), []
    circle.append(circle)
    pair = add_up(3, 4, 5)  # @call
    later = sorted([2, 1], key=lambda value: (add_up(value), title))  # @sort
    return big, whole, wave, text, data, nested, point, slotted, pair, later


limit = 7
outer("hi")  # @top
thread = threading.Thread(target=add_up, args=(limit,))
thread.start()
thread.join()
print("end")
