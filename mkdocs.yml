site_name: napari-scf
theme:
  name: readthedocs
  highlightjs: false
exclude_docs: |
  *.py
  __pycache__/
nav:
  - index.md
  - Complete a picture:
      - getting-started.md
      - pictures.md
      - illusory-contours.md
      - keypoints.md
  - Repair and measure a mask:
      - closing-gaps.md
      - tracing.md
      - volumes.md
      - measuring.md
      - batch.md
      - gap-model.md
      - networks.md
  - Study the model:
      - model.md
      - methods.md
      - papers.md
  - Reference:
      - scripting.md
      - api.md
      - formats.md
      - limits.md
      - performance.md
      - code.md
