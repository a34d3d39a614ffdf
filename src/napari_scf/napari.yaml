name: napari-scf
# The same as the name, because napari titles a dock by the one from its menu and by the other from code.
display_name: napari-scf
categories: [Annotation, Image Processing, Segmentation]
contributions:
  commands:
    - id: napari-scf.fields_dock
      title: Completion fields
      python_name: napari_scf.plugin.fields.dock:FieldsDock
    - id: napari-scf.new_keypoints
      title: Keypoints
      python_name: napari_scf.plugin.common.app:new_keypoint_layer
    - id: napari-scf.ehrenstein
      title: Ehrenstein figure
      python_name: napari_scf.plugin.fields.samples:ehrenstein
    - id: napari-scf.arc
      title: Two-point arc
      python_name: napari_scf.plugin.fields.samples:arc
    - id: napari-scf.kanizsa
      title: Kanizsa triangle
      python_name: napari_scf.plugin.fields.samples:kanizsa
    - id: napari-scf.clutter
      title: Contour in clutter
      python_name: napari_scf.plugin.fields.samples:clutter
    - id: napari-scf.photograph
      title: Photograph with detected keypoints
      python_name: napari_scf.plugin.fields.samples:photograph
    - id: napari-scf.paper_impulses
      title: Eight impulses (Williams et al.)
      python_name: napari_scf.plugin.fields.samples:paper_impulses
    - id: napari-scf.paper_ehrenstein_4
      title: Four-stick Ehrenstein figure (Williams et al.)
      python_name: napari_scf.plugin.fields.samples:paper_ehrenstein_4
    - id: napari-scf.paper_ehrenstein_6
      title: Six-stick Ehrenstein figure (Williams et al.)
      python_name: napari_scf.plugin.fields.samples:paper_ehrenstein_6
    - id: napari-scf.paper_arc
      title: Two-point arc (Williams et al.)
      python_name: napari_scf.plugin.fields.samples:paper_arc
    - id: napari-scf.paper_table_1
      title: One source, 3 × 3 (Hu)
      python_name: napari_scf.plugin.fields.samples:paper_table_1
    - id: napari-scf.paper_table_2
      title: One source, 4 × 4 (Hu)
      python_name: napari_scf.plugin.fields.samples:paper_table_2
    - id: napari-scf.paper_spread
      title: One source (Hu)
      python_name: napari_scf.plugin.fields.samples:paper_spread
    - id: napari-scf.paper_low_variance
      title: One source, low variance (Hu)
      python_name: napari_scf.plugin.fields.samples:paper_low_variance
    - id: napari-scf.paper_fast_decay
      title: One source, fast decay (Hu)
      python_name: napari_scf.plugin.fields.samples:paper_fast_decay
    - id: napari-scf.paper_circle
      title: Four points on a circle (Hu)
      python_name: napari_scf.plugin.fields.samples:paper_circle
    - id: napari-scf.paper_arch
      title: Arch (Hu)
      python_name: napari_scf.plugin.fields.samples:paper_arch
    - id: napari-scf.paper_s_curve
      title: S-curve (Hu)
      python_name: napari_scf.plugin.fields.samples:paper_s_curve
    - id: napari-scf.gaps_dock
      title: Close gaps
      python_name: napari_scf.plugin.gaps.dock:GapsDock
    - id: napari-scf.broken_vessels
      title: Broken vessels
      python_name: napari_scf.plugin.gaps.sample:broken_vessels
    - id: napari-scf.broken_volume
      title: Broken vessels in 3D
      python_name: napari_scf.plugin.gaps.sample:broken_volume
    - id: napari-scf.crossing_fibres
      title: Crossing fibres
      python_name: napari_scf.plugin.gaps.sample:crossing_fibres
    - id: napari-scf.read
      title: Read keypoints, bridges and fields
      python_name: napari_scf.plugin.files.hooks:get_reader
    - id: napari-scf.read_images
      title: Read NIfTI, NRRD, OME-Zarr and folders of slices
      python_name: napari_scf.plugin.files.hooks:get_image_reader
    - id: napari-scf.write
      title: Save keypoints, bridges and fields
      python_name: napari_scf.plugin.files.hooks:write_layers
  readers:
    - command: napari-scf.read
      filename_patterns: ["*.scf"]
      accepts_directories: false
    - command: napari-scf.read_images
      filename_patterns: ["*.nii", "*.nii.gz", "*.nrrd"]
      accepts_directories: true  # A Zarr is one.
  writers:
    - command: napari-scf.write
      display_name: keypoints, bridges and fields
      filename_extensions: [".scf"]
      # Any type that is left out would hide this writer whenever such a layer is selected.
      layer_types: ["points*", "shapes*", "image*", "labels*", "vectors*", "surface*", "tracks*"]
  widgets:
    - command: napari-scf.fields_dock
      display_name: Completion fields
      tabify: true
    - command: napari-scf.gaps_dock
      display_name: Close gaps
      tabify: true
  menus:
    napari/layers/segment:
      - command: napari-scf.gaps_dock
    napari/file/new_layer:
      - command: napari-scf.new_keypoints
  sample_data:
    - key: ehrenstein
      display_name: Ehrenstein figure
      command: napari-scf.ehrenstein
    - key: arc
      display_name: Two-point arc
      command: napari-scf.arc
    - key: broken_vessels
      display_name: Broken vessels
      command: napari-scf.broken_vessels
    - key: broken_volume
      display_name: Broken vessels in 3D
      command: napari-scf.broken_volume
    - key: crossing_fibres
      display_name: Crossing fibres
      command: napari-scf.crossing_fibres
    - key: kanizsa
      display_name: Kanizsa triangle
      command: napari-scf.kanizsa
    - key: clutter
      display_name: Contour in clutter
      command: napari-scf.clutter
    - key: photograph
      display_name: Photograph with detected keypoints
      command: napari-scf.photograph
    - key: paper_impulses
      display_name: Eight impulses (Williams et al.)
      command: napari-scf.paper_impulses
    - key: paper_ehrenstein_4
      display_name: Four-stick Ehrenstein figure (Williams et al.)
      command: napari-scf.paper_ehrenstein_4
    - key: paper_ehrenstein_6
      display_name: Six-stick Ehrenstein figure (Williams et al.)
      command: napari-scf.paper_ehrenstein_6
    - key: paper_arc
      display_name: Two-point arc (Williams et al.)
      command: napari-scf.paper_arc
    - key: paper_table_1
      display_name: One source, 3 × 3 (Hu)
      command: napari-scf.paper_table_1
    - key: paper_table_2
      display_name: One source, 4 × 4 (Hu)
      command: napari-scf.paper_table_2
    - key: paper_spread
      display_name: One source (Hu)
      command: napari-scf.paper_spread
    - key: paper_low_variance
      display_name: One source, low variance (Hu)
      command: napari-scf.paper_low_variance
    - key: paper_fast_decay
      display_name: One source, fast decay (Hu)
      command: napari-scf.paper_fast_decay
    - key: paper_circle
      display_name: Four points on a circle (Hu)
      command: napari-scf.paper_circle
    - key: paper_arch
      display_name: Arch (Hu)
      command: napari-scf.paper_arch
    - key: paper_s_curve
      display_name: S-curve (Hu)
      command: napari-scf.paper_s_curve
