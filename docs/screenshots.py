"""Makes the manual's pictures of the real window, in docs/images.

From the repository's root: ``xvfb-run -a -s "-screen 0 1366x768x24" python -m docs.screenshots [NAME ...]``
"""

import os
import sys
from pathlib import Path

os.environ["NAPARI_CONFIG"] = ""  # The default theme and layout, whoever runs this.

from PIL import Image  # noqa: E402

from napari_scf.plugin.common.app import FIRST_SAMPLE, PLUGIN, open_dock, open_viewer  # noqa: E402
from tests.plugin.user import User, wait  # noqa: E402

IMAGES = Path(__file__).parent / "images"
TILE = 250  # px


def window(user):
    open_sample(user, FIRST_SAMPLE)
    return whole(user)


def editing(user):
    user.click("New")
    for start, stop in ((190, 40), (160, 50)), ((70, 128), (70, 158)), ((190, 216), (160, 206)):
        user.drag(start, stop)
    user.drag((70, 128), (70, 128))
    user.choose("Role", "Through (cyan)")
    user.type("σ² (rad²/px)", "0.003")
    picture = whole(user)
    user.unfold("Edit keypoints", False)
    return picture


def photograph(user):
    open_sample(user, "photograph")
    return whole(user)


def views(user):
    open_sample(user, "kanizsa")
    user.choose("Contours", "All completions")
    tiles = []
    for title, step in ("Sums over θ", 0), ("Slider for θ", 6), ("θ as hue", 0), ("Walks over time", 25):
        user.choose("Show", title)
        user.viewer.dims.set_current_step(0, step)
        tiles.append(canvas(user))
    strip = Image.new("RGB", (TILE * len(tiles), TILE))
    for index, tile in enumerate(tiles):
        strip.paste(tile, (TILE * index, 0))
    return strip


PICTURES = window, editing, photograph, views


def open_sample(user, key):
    user.viewer.open_sample(PLUGIN, key)
    user.until(lambda: user.dock.live.solved)
    user.settle()


def whole(user):
    wait(500)
    return Image.fromarray(user.viewer.screenshot(canvas_only=False, flash=False)).convert("RGB")


def canvas(user):
    wait(500)
    picture = Image.fromarray(user.viewer.screenshot(flash=False))
    left, top = ((size - min(picture.size)) // 2 for size in picture.size)
    return picture.resize((TILE, TILE), box=(left, top, picture.width - left, picture.height - top))


def main(names):
    viewer = open_viewer()
    viewer.window.set_geometry(0, 0, 1366, 768)
    for pose in PICTURES:
        if not names or pose.__name__ in names:
            user = User(open_dock(viewer))
            user.settle()
            viewer.layers.clear()
            user.choose("Contours", "All completions")
            user.click("Reset")
            pose(user).save(IMAGES / f"{pose.__name__.replace('_', '-')}.png", optimize=True)
    viewer.close()


if __name__ == "__main__":
    main(sys.argv[1:])
