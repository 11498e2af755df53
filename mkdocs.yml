site_name: owcd
docs_dir: build/pages  # tools/build_site.py fills it, and runs Zensical
use_directory_urls: false  # so that the site also opens from a folder
theme:
  font: false
  palette: {primary: teal}
  features: [content.code.copy, navigation.sections]
markdown_extensions:
  - tables
  - pymdownx.superfences
  - toc: {permalink: true, toc_depth: 3}
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options: {show_root_heading: true, show_source: false, heading_level: 3, merge_init_into_class: true}
nav:
  - Home: README.md
  - Getting started:
      - Installing: docs/install.md
      - From photos to audited counts: docs/tutorial-photos.md
      - From cards to a detection history: docs/tutorial-traps.md
      - From a config to a table over seeds: docs/tutorial-research.md
      - docs/glossary.md
  - Working with photos:
      - Discovering classes: docs/discover.md
      - Labels: docs/discover-labels.md
      - Trail cameras: docs/traps.md
      - Boxes: docs/boxes.md
      - docs/review.md
      - docs/audit.md
      - docs/export.md
      - docs/surveys.md
      - docs/embeddings.md
  - Working with features:
      - docs/estimator.md
      - The default method: docs/auto.md
      - docs/class-count.md
      - docs/embedding-mode.md
  - Doing research:
      - docs/configs.md
      - docs/datasets.md
      - docs/protocols.md
      - docs/workflow.md
      - docs/plugins.md
      - docs/new-method.md
      - docs/speed.md
  - Methods and results:
      - docs/methods.md
      - docs/results.md
      - docs/model-zoo.md
      - Each method:
          - configs/trailer/README.md
          - configs/tida/README.md
          - configs/cms/README.md
          - configs/dccl/README.md
          - configs/debgcd/README.md
          - configs/ds3l/README.md
          - configs/dtc/README.md
          - configs/fixmatch/README.md
          - configs/gcd/README.md
          - configs/gpc/README.md
          - configs/hypsimgcd/README.md
          - configs/kmeans/README.md
          - configs/legogcd/README.md
          - configs/mixmatch/README.md
          - configs/opencon/README.md
          - configs/openldn/README.md
          - configs/openncd/README.md
          - configs/orca/README.md
          - configs/pim/README.md
          - configs/promptcal/README.md
          - configs/protogcd/README.md
          - configs/rankstats/README.md
          - configs/selex/README.md
          - configs/simclr/README.md
          - configs/simgcd/README.md
          - configs/trssl/README.md
          - configs/uda/README.md
          - configs/uno/README.md
  - Reference:
      - docs/api.md
      - docs/architecture.md
      - CHANGELOG.md
      - CONTRIBUTING.md
