"""The real window: from a mouse move to the repainted field, and from launch to the first field.

Each measurement runs in a process of its own, under Xvfb if there is no screen.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from statistics import median

SINGLE_MOVES = 20
DRAG_SECONDS = 4
MOUSE_INTERVAL = 16  # ms, as from a 60 Hz mouse


def report() -> None:
    with tempfile.TemporaryDirectory() as cache:
        cold, warm, bare = (_in_process(name, cache) for name in ("launch", "launch", "bare"))
        drag = _in_process("drag", cache)
    print("Launch to the first field on screen")
    print(f"  napari alone, showing one image  {bare['total']:5.1f} s")
    for title, times in ("cold, with nothing compiled", cold), ("warm", warm):
        print(
            f"  {title:32} {times['total']:5.1f} s, {times['total'] / bare['total']:.2f} times that. "
            f"The window opens at {times['window']:.1f} s, then stalls for at most {times['stall']:.2f} s."
        )
    print(f"Dragging one of 8 keypoints at 256 × 256, drawn by {drag['renderer']}")
    print(f"  {drag['rate']:.1f} new fields painted a second")
    print(f"  {sum(drag['steps'].values()):.0f} ms from one move to its field on screen (medians):")
    for step, milliseconds in drag["steps"].items():
        print(f"    {milliseconds:5.1f} ms  {step}")


def _in_process(name: str, cache: str) -> dict:
    command = [sys.executable, "-m", __spec__.name, name]
    if sys.platform == "linux" and not os.environ.get("DISPLAY"):
        command = ["xvfb-run", "-a", "-s", "-screen 0 1366x768x24", *command]
    environment = os.environ | {"NUMBA_CACHE_DIR": cache, "NAPARI_CONFIG": ""}
    run = subprocess.run(command, env=environment, stdout=subprocess.PIPE, check=True)
    return json.loads(run.stdout.splitlines()[-1])


def _age() -> float:
    import psutil

    return time.time() - psutil.Process().create_time()


def _paints(viewer, note) -> None:
    """Call ``note()`` after each repaint of the canvas."""
    viewer.window._qt_viewer.canvas.native.frameSwapped.connect(note)


def bare() -> dict:
    import napari
    import numpy as np

    from tests.plugin.user import wait_until

    viewer, painted = napari.Viewer(), []
    viewer.add_image(np.eye(256))
    _paints(viewer, lambda: painted.append(_age()))
    wait_until(lambda: painted)
    return {"total": painted[0]}


def launch() -> dict:
    from napari_scf.plugin.common.app import open_viewer

    viewer, painted, beats = open_viewer(), [], []
    window = _age()
    from tests.plugin.user import wait_until

    _paints(viewer, lambda: "Completion" in viewer.layers and painted.append(_age()))
    wait_until(lambda: beats.append(_age()) or painted)
    stall = max(after - before for before, after in zip(beats, beats[1:], strict=False))
    return {"window": window, "total": painted[0], "stall": stall}


def drag() -> dict:
    import numpy as np
    from qtpy.QtCore import QTimer
    from vispy.gloo import gl

    from napari_scf.plugin.common.app import open_dock, open_viewer
    from tests.plugin.user import User, wait, wait_until

    viewer = open_viewer()
    viewer.window.set_geometry(0, 0, 1366, 740)
    user = User(open_dock(viewer))
    user.settle()
    viewer.reset_view()
    live, start = user.dock.live, viewer.layers["Keypoints"].data[0].copy()
    marks, fields = {}, []

    def mark(name: str) -> None:
        marks.setdefault(name, time.perf_counter())

    def painted() -> None:
        if not fields or fields[-1] != id(live.solved):
            fields.append(id(live.solved))
            mark("repaint")

    def timed_submit(work, *arguments, submit=live.jobs.submit, **keywords) -> None:
        def timed(progress):
            mark("mouse event and request")
            result = work(progress)
            mark("solve and contrast")
            return result

        submit(timed, *arguments, **keywords)

    def position(step: int) -> np.ndarray:
        return start + 12 * np.array([np.sin(step / 5), 1 - np.cos(step / 5)])

    live.jobs.submit = timed_submit
    live.changed.connect(lambda: mark("update of the layers"))
    _paints(viewer, painted)
    user.press(start)
    moves = []
    for step in range(1, SINGLE_MOVES + 1):
        wait(50)
        marks.clear()
        mark("move")
        user.move(position(step))
        wait_until(lambda: "repaint" in marks)
        moves.append(dict(zip(list(marks)[1:], 1000 * np.diff(list(marks.values())), strict=True)))

    mouse, steps = QTimer(), iter(range(10**6))
    mouse.timeout.connect(lambda: user.move(position(next(steps))))
    mouse.start(MOUSE_INTERVAL)
    before = len(fields)
    wait(1000 * DRAG_SECONDS)
    return {
        "rate": (len(fields) - before) / DRAG_SECONDS,
        "steps": {name: median(move[name] for move in moves) for name in moves[0]},
        "renderer": gl.glGetParameter(gl.GL_RENDERER),
    }


if __name__ == "__main__":
    if sys.argv[1:]:
        print(json.dumps({"bare": bare, "launch": launch, "drag": drag}[sys.argv[1]]()))
    else:
        report()
