"""The real window: the fields painted during a drag, and from launch to the first field.

Each measurement runs in a process of its own, under Xvfb if there is no screen.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from itertools import count

DRAGS = "first sample, 256²", "the same at 1024²", "Kanizsa picture, 256²", "photograph, 1024²"
DRAG_SECONDS = 4
MOUSE_INTERVAL = 16  # ms, as from a 60 Hz mouse


def report() -> None:
    with tempfile.TemporaryDirectory() as cache:
        cold, warm, bare = (_in_process(name, cache) for name in ("launch", "launch", "bare"))
        drags = [_in_process(name, cache) for name in DRAGS]
    print("Launch to the first field on screen")
    print(f"  napari alone, showing one image  {bare['total']:5.1f} s")
    for title, times in ("cold, with nothing compiled", cold), ("warm", warm):
        print(
            f"  {title:32} {times['total']:5.1f} s, {times['total'] / bare['total']:.2f} times that. "
            f"The window opens at {times['window']:.1f} s, then stalls for at most {times['stall']:.2f} s."
        )
    print(f"Dragging a keypoint, drawn by {drags[0]['renderer']}")
    for name, drag in zip(DRAGS, drags, strict=True):
        print(
            f"  {name:24} {drag['rate']:4.1f} fields painted a second, {drag['cpu']:3.0f} ms of CPU for each"
        )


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


def drag(name: str) -> dict:
    import numpy as np
    from qtpy.QtCore import QTimer
    from skimage import data, transform
    from vispy.gloo import gl

    import napari_scf as scf
    from napari_scf.plugin.common.app import PLUGIN, open_dock, open_viewer
    from tests.plugin.user import User, wait

    viewer = open_viewer()
    viewer.window.set_geometry(0, 0, 1366, 740)
    user = User(open_dock(viewer))
    user.settle()
    if name == DRAGS[1]:
        figure = scf.stimuli.ehrenstein(6, 1024, radius=288, length=192)
        scf.show(figure.keypoints, image=1 - figure.image)
    elif name == DRAGS[2]:
        viewer.open_sample(PLUGIN, "kanizsa")
    elif name == DRAGS[3]:
        viewer.add_image(transform.rescale(data.camera(), 2))
        user.choose("Detector", "Edges")
        user.click("Detect")
    live, workspace = user.dock.live, user.dock.workspace
    wait(500)
    user.until(lambda: live.solved)
    user.settle()
    viewer.fit_to_view(layers=[workspace.image])
    start, radius = workspace.keypoints.data[0].copy(), len(workspace.image.data) / 20
    painted = [live.solved]

    def note() -> None:
        if painted[-1] is not live.solved:
            painted[-1:] = None, live.solved

    _paints(viewer, note)
    user.press(start)
    mouse, turns = QTimer(), count(0.2, 0.2)
    mouse.timeout.connect(
        lambda: user.move(start + radius * np.array([np.sin(t := next(turns)), 1 - np.cos(t)]))
    )
    mouse.start(MOUSE_INTERVAL)
    wait(1000)
    before, cpu = len(painted), time.process_time()
    wait(1000 * DRAG_SECONDS)
    fields = len(painted) - before
    return {
        "rate": fields / DRAG_SECONDS,
        "cpu": 1000 * (time.process_time() - cpu) / max(fields, 1),
        "renderer": gl.glGetParameter(gl.GL_RENDERER),
    }


if __name__ == "__main__":
    if sys.argv[1:]:
        name = sys.argv[1]
        print(json.dumps(drag(name) if name in DRAGS else {"bare": bare, "launch": launch}[name]()))
    else:
        report()
