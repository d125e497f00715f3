name: napari-supple
display_name: Supple
categories: [Transformations, Image Processing, Visualization]
contributions:
  commands:
    - id: napari-supple.register
      title: Register with landmarks
      python_name: napari_supple._gui.workbench.widget:RegisterWidget
    - id: napari-supple.stack
      title: Embed and denoise stack
      python_name: napari_supple._gui.stack.widget:StackWidget
    - id: napari-supple.sections
      title: Open two stained sections with landmarks
      python_name: napari_supple._gui.samples:sections
    - id: napari-supple.volumes
      title: Open two volumes with landmarks
      python_name: napari_supple._gui.samples:volumes
    - id: napari-supple.heart
      title: Open a beating heart
      python_name: napari_supple._gui.samples:heart
    - id: napari-supple.gait
      title: Open a running figure
      python_name: napari_supple._gui.samples:gait
    - id: napari-supple.bird
      title: Open an approaching bird
      python_name: napari_supple._gui.samples:bird
    - id: napari-supple.breath_hold
      title: Open a breath-hold scan
      python_name: napari_supple._gui.samples:breath_hold
    - id: napari-supple.read_session
      title: Open a Supple session
      python_name: napari_supple._gui.workbench.reader:session_reader
    - id: napari-supple.read_image
      title: Open a medical image with its spacing
      python_name: napari_supple._gui.file_layers:image_reader
    - id: napari-supple.read_points
      title: Open Slicer or MITK points
      python_name: napari_supple._gui.file_layers:points_reader
  readers:
    - command: napari-supple.read_image
      filename_patterns: ["*.nii", "*.nii.gz", "*.mha", "*.mhd", "*.nrrd", "*.nhdr"]
    - command: napari-supple.read_points
      filename_patterns: ["*.fcsv", "*.mrk.json", "*.mps"]
    - command: napari-supple.read_session
      filename_patterns: ["*.supple.json"]
  widgets:
    - command: napari-supple.register
      display_name: Register with landmarks
      tabify: true
    - command: napari-supple.stack
      display_name: Embed and denoise stack
      tabify: true
  sample_data:
    - command: napari-supple.sections
      key: sections
      display_name: Two stained sections with landmarks (2D)
    - command: napari-supple.volumes
      key: volumes
      display_name: Two volumes with landmarks (3D)
    - command: napari-supple.heart
      key: heart
      display_name: Beating heart (2D + time)
    - command: napari-supple.gait
      key: gait
      display_name: Running figure (2D + time)
    - command: napari-supple.bird
      key: bird
      display_name: Approaching bird (silhouettes)
    - command: napari-supple.breath_hold
      key: breath_hold
      display_name: Breath-hold MRI with contrast uptake (2D + time)
  menus:
    napari/layers/filter:
      - command: napari-supple.stack
    napari/layers/register:
      - command: napari-supple.register
      - command: napari-supple.stack
    napari/layers/visualize:
      - command: napari-supple.stack
