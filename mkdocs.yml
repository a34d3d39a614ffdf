site_name: napari-scf
theme:
  name: readthedocs
  highlightjs: false
exclude_docs: |
  *.py
  __pycache__/
nav:
  - index.md
  - Tutorials:
      - getting-started.md
      - closing-gaps.md
      - illusory-contours.md
      - scripting.md
      - batch.md
  - Background:
      - model.md
      - keypoints.md
      - gap-model.md
      - methods.md
      - papers.md
  - Reference:
      - api.md
      - formats.md
      - limits.md
      - performance.md
      - code.md
