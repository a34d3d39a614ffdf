"""Makes the manual's pictures of the Close gaps dock, in docs/images.

From the repository's root: ``xvfb-run -a -s "-screen 0 1366x768x24" python -m docs.gap_screenshots``
"""

from docs.screenshots import IMAGES, whole  # isort: skip (it must configure napari first)

import napari

from napari_scf.gaps.review import Filter
from napari_scf.plugin.common.app import GAPS_DOCK, PLUGIN, open_dock
from napari_scf.plugin.gaps.sample import tangle
from tests.plugin.gaps.scenes import Reviewing


def save(user, name):
    whole(user).save(IMAGES / f"{name}.png", optimize=True)


def find_and_review(user, picture, name):
    """All of a sample's bridges, and then its longest with the field behind it."""
    user.choose("Steer by", picture)
    user.click("Find bridges")
    user.click("Apply")
    user.viewer.layers[-2].visible = False
    save(user, f"{name}-found")
    reviewer = user.dock.controller.choice.reviewer
    longest = max((one for one in reviewer.kept if one.curve[:, -2:].min() > 60), key=lambda one: one.length)
    reviewer.narrow(Filter(None, longest.length, longest.length, sure_too=True))
    user.key("N")
    reviewer.narrow(Filter())
    user.key("F")
    save(user, f"{name}-review")
    user.key("F")
    user.leave()


def trace(user):
    user.viewer.open_sample(PLUGIN, "crossing_fibres")
    user.settle()
    user.click("Trace")
    *done, last = (curve[[5, -5]] for curve in tangle()[1][:4])
    for ends in done:
        for end in *ends, ends[1]:
            user.tap(end)
    user.tap(last[0])
    user.hover(last[1])
    save(user, "tracing")
    user.leave()


def main():
    from skimage import data, filters

    viewer = napari.Viewer()
    viewer.window.set_geometry(0, 0, 1366, 768)
    user = Reviewing(open_dock(viewer, GAPS_DOCK))
    trace(user)
    viewer.open_sample(PLUGIN, "broken_vessels")
    find_and_review(user, "Retina", "gaps")

    ridges = filters.sato(data.retina()[330:930, 430:1130, 1] / 255, sigmas=[2, 3])
    viewer.add_image(ridges / ridges.max(), name="Vesselness")
    user.settle()
    user.type("Specks (px)", "12")
    save(user, "gaps-grey")
    user.leave()

    viewer.open_sample(PLUGIN, "broken_volume")
    viewer.dims.ndisplay = 3
    viewer.reset_view()
    viewer.scene.camera.set_view_direction((-1, 0.25, 0.35), (0, -1, 0))
    find_and_review(user, "Stack", "volume")
    viewer.close()


if __name__ == "__main__":
    main()
