site_name: Supple
strict: true
validation:
  anchors: warn
  omitted_files: warn
nav:
  - index.md
  - Tutorials: [registration.md, from-bigwarp.md, embedding.md, denoising.md, alignment.md]
  - Reference: [workbench.md, refinement.md, command-line.md, formats.md, api.md, limits.md]
  - Methods: [methods.md, embedding-methods.md, benchmarks.md]
  - Development: [architecture.md, contributing.md]
